"""Sends one HTTP request to an address that the Board has configured."""

import contextlib
import ssl
from dataclasses import dataclass, field
from urllib.parse import urlsplit

CONNECT_SEC = 10
JSON_HEADERS = {"User-Agent": "Paperclip", "Content-Type": "application/json"}
NO_REDIRECTS = " Redirects are not followed: set the URL to the final address."


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes  # It is longer than the limit if the reply was cut short.
    headers: dict[str, str] = field(default_factory=dict)  # Their names are in lower case.

    @property
    def problem(self) -> str:
        """Describe what went wrong. The text is empty for a 2xx status."""
        advice = NO_REDIRECTS if 300 <= self.status < 400 else ""
        return "" if 200 <= self.status < 300 else f"The service answered with status {self.status}.{advice}"


class Unreachable(Exception):
    """The request failed. The message names the host, and no other part of the URL."""


def is_web_address(url: str) -> bool:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        return bool(parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.split() == [url])
    return False


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


async def send_request(
    method: str, url: str, headers: dict[str, str], body: bytes, *, limit: int, uses_proxy: bool = False
) -> Reply:
    """With a `limit` of 0 the reply's body is not read. The caller sets the deadline."""
    import httpx  # It is imported here, so that only a process that sends requests uses memory for it.

    # No redirect, and by default no proxy from the environment: the request goes to the Board's address only.
    client = httpx.AsyncClient(
        timeout=httpx.Timeout(None, connect=CONNECT_SEC), trust_env=uses_proxy, verify=ssl.create_default_context()
    )
    headers = headers | {"Accept-Encoding": "identity"}  # A compressed reply could expand to any size.
    try:
        async with client, client.stream(method, url, headers=headers, content=body) as response:
            received = bytearray()
            if limit:
                async for chunk in response.aiter_raw():
                    received += chunk
                    if len(received) > limit:
                        break
            return Reply(response.status_code, bytes(received), dict(response.headers))
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unreachable(f"The request to {host_of(url)} failed: {str(error) or repr(error)}") from None
