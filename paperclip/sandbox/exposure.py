"""Finds out whether an agent could use the server's PostgreSQL or Redis, by trying each without its password."""

import contextlib
import functools
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import psycopg
import redis
from django.conf import settings
from psycopg.conninfo import make_conninfo

from paperclip.sandbox.hidden import database_option
from paperclip.sandbox.paths import parent_of
from paperclip.stack.datadir import socket_alias

TIMEOUT_SEC = 3
REMEMBERED_SEC = 60
RESTART = "An older release started it. Stop every Paperclip command on this data directory, and start again."


def database_hosts(*, reaches_sockets: bool) -> Iterator[str]:
    for host in database_option("host").split(","):
        is_socket = not host or host.startswith("/")
        if not is_socket or reaches_sockets:
            yield host
        if is_socket and not is_embedded(host):
            yield from tcp_hosts(host)


def connect(host: str, **options: str) -> psycopg.Connection[Any]:
    address = {"host": host, "port": database_option("port").partition(",")[0], "user": database_option("user")}
    given = {name: value for name, value in (address | options).items() if value}
    return psycopg.connect(make_conninfo("", dbname=database_option("name"), connect_timeout=TIMEOUT_SEC, **given))


def tcp_hosts(socket_directory: str) -> list[str]:
    """A server that Paperclip reaches by its socket usually listens on TCP as well. It is asked where."""
    with contextlib.suppress(psycopg.Error), connect(socket_directory, password=database_option("password")) as server:
        [(addresses,)] = server.execute("SHOW listen_addresses")
        return ["localhost" if host == "*" else host for host in addresses.replace(",", " ").split()]
    return []


def is_embedded(socket_directory: str) -> bool:
    return any(socket_directory == str(socket_alias(settings.DATA_DIR / name)) for name in ("postgres", "redis"))


def is_database_open(host: str) -> bool:
    with contextlib.suppress(psycopg.OperationalError):
        # With these two, libpq gives up when it is asked for a password or a certificate.
        connect(host, require_auth="none", sslcertmode="disable").close()
        return True
    return False


def is_redis_open(*, reaches_sockets: bool) -> bool:
    url = urlsplit(settings.REDIS_URL)
    if not (url.hostname or url.path):
        return False
    anonymous = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    client = redis.Redis.from_url(anonymous, socket_timeout=TIMEOUT_SEC, socket_connect_timeout=TIMEOUT_SEC)
    with contextlib.suppress(redis.RedisError), contextlib.closing(client):
        client.ping()
        return bool(url.hostname) or reaches_sockets or client.info("server")["tcp_port"] != 0
    return False


def find_exposure(*, reaches_sockets: bool) -> str:
    """Return why agents could use a service without a password, or ""."""
    return remembered_exposure(reaches_sockets, int(time.monotonic() / REMEMBERED_SEC))


@functools.lru_cache(maxsize=1)
def remembered_exposure(reaches_sockets: bool, period: int) -> str:
    for host in filter(is_database_open, database_hosts(reaches_sockets=reaches_sockets)):
        remedy = RESTART if is_embedded(host) else "Make it ask for one, and put that in DATABASE_URL."
        place = host or "its default socket"
        return f"PostgreSQL at {place} asks for no password, so an agent could act as the Board. {remedy}"
    if is_redis_open(reaches_sockets=reaches_sockets):
        folder = parent_of(urlsplit(settings.REDIS_URL).path)
        remedy = RESTART if is_embedded(folder) else "Give it one, and put that in REDIS_URL."
        return f"Redis asks for no password, so an agent could drop or forge the worker's jobs. {remedy}"
    return ""
