"""Converts REDIS_URL from the Redis client's URL format to Celery's, which is different."""

from urllib.parse import quote, urlencode

from redis import SSLConnection
from redis.connection import parse_url

from paperclip.stack.errors import StackError

MALFORMED = "REDIS_URL must be a redis://, rediss:// or unix:// URL, with its special characters percent-encoded."


def celery_url(redis_url: str) -> str:
    """The same server, database and credentials, as Celery reads them."""
    try:
        given = parse_url(redis_url)  # type: ignore[no-untyped-call]
    except ValueError:
        # The parser's message may quote a piece of the password.
        raise StackError(MALFORMED) from None
    user, password = (quote(given.get(part, ""), safe="") for part in ("username", "password"))
    login, database = f"{user}:{password}@" if user or password else "", given.get("db", 0)
    if "path" in given:
        return f"redis+socket://{login}{quote(given['path'])}?virtual_host={database}"
    host = given.get("host", "localhost")
    place = f"{login}{f'[{host}]' if ':' in host else host}:{given.get('port', 6379)}/{database}"
    if given.get("connection_class") is not SSLConnection:
        return f"redis://{place}"
    # Unless told to, Celery checks no certificate.
    tls = {"ssl_cert_reqs": "required"} | {name: value for name, value in given.items() if name.startswith("ssl_")}
    return f"rediss://{place}?{urlencode(tls)}"
