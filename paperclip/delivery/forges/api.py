"""Requests to one repository's REST API. Every address is built here, so no reply can send the token elsewhere."""

import asyncio
import contextlib
import hashlib
import json
import time
from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from django.core.cache.backends.locmem import LocMemCache

from paperclip.lib.errors import Invalid
from paperclip.lib.http_client import JSON_HEADERS, Reply, Unreachable, host_of, send_request
from paperclip.lib.text import excerpt
from paperclip.workspaces.progress import Stopped, is_stopped

TIMEOUT_SEC = 20
MAX_REPLY, MAX_KEPT_REPLY = 8 * 2**20, 256 * 2**10
MAX_PAGES, PAGE_SIZE = 20, 100
SHORTEST_PAUSE_SEC, LONGEST_PAUSE_SEC = 60, 3600
ADVICE = {
    401: "Its token was refused. Give the project a new one.",
    403: "Its token lacks a right. It must be able to read and write the repository and its pull requests.",
    404: "Check that the repository has pull requests, and that the token may use them.",
}

# What this process knows of the forges: replies with their ETags, rate limits, and who may write.
memory = LocMemCache("forges", {"TIMEOUT": 3600, "OPTIONS": {"MAX_ENTRIES": 1000}})


class ForgeError(Invalid):
    """Asking again will not help until a person has changed something."""

    def __init__(self, message: str, answer: int = 0) -> None:
        super().__init__("forge_refused", message)
        self.answer = answer


class Unavailable(Exception):
    """An outage or a rate limit, which ends by itself."""

    def __init__(self, message: str, seconds: float = SHORTEST_PAUSE_SEC) -> None:
        super().__init__(message)
        self.delay = timedelta(seconds=seconds)


def message_of(reply: Reply) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        body = json.loads(reply.body)
        causes = [one.get("message") if isinstance(one, dict) else one for one in body.get("errors") or []]
        return excerpt(" ".join(": ".join(filter(None, [body["message"], *causes])).split()), 300)
    return ""


def pause_after(reply: Reply) -> float:
    """Return the seconds for which a rate limit forbids requests, or 0. A 403 may also be a missing right."""
    if reply.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return 0
    after, reset = reply.headers.get("retry-after", ""), reply.headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        seconds = float(after)
    elif reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        seconds = float(reset) - time.time()
    elif reply.status == HTTPStatus.TOO_MANY_REQUESTS or "rate limit" in message_of(reply).lower():
        seconds = 0
    else:
        return 0
    return min(max(seconds, SHORTEST_PAUSE_SEC), LONGEST_PAUSE_SEC)


@dataclass(frozen=True)
class Api:
    url: str  # the repository's own address in the API
    headers: dict[str, str] = field(repr=False)
    size_parameter: str
    timeout_sec: float = TIMEOUT_SEC

    @property
    def host(self) -> str:
        return host_of(self.url)

    def key(self, subject: str) -> str:
        """Two tokens share nothing, because one may see what the other may not."""
        return hashlib.sha256(repr((self.headers, subject)).encode()).hexdigest()

    def get(self, path: str = "", **query: object) -> Any:
        return self.read(self.fetch(path, query))

    def send(self, method: str, path: str, **body: object) -> Any:
        return self.read(self.request(method, self.url + path, {}, json.dumps(body).encode()))

    def get_all(self, path: str, inside: str = "", **query: object) -> list[Any]:
        """Return every page of a list. A Link header says only whether there is more: its address is not used."""
        found: list[Any] = []
        for page in range(1, MAX_PAGES + 1):
            reply = self.fetch(path, {**query, self.size_parameter: PAGE_SIZE, "page": page})
            entries = (self.read(reply)[inside] if inside else self.read(reply)) or []
            found += entries
            # Gitea gives some lists a count and no Link.
            has_more = len(found) < int(reply.headers.get("x-total-count", 0))
            if not (entries and (has_more or 'rel="next"' in reply.headers.get("link", ""))):
                return found
        raise ForgeError(f"{self.host} lists more than {MAX_PAGES} pages at {path}, which is more than is read.")

    def fetch(self, path: str, query: dict[str, object]) -> Reply:
        url = f"{self.url}{path}?{urlencode(query)}".removesuffix("?")
        kept: Reply | None = memory.get(self.key(url))
        reply = self.request("GET", url, {"If-None-Match": kept.headers["etag"]} if kept else {})
        if kept and reply.status == HTTPStatus.NOT_MODIFIED:
            return kept
        # A full page can stay the same while a new one appears after it, so its old Link must not be used again.
        is_small = reply.status == HTTPStatus.OK and len(reply.body) <= MAX_KEPT_REPLY
        if is_small and "etag" in reply.headers and not self.is_full_page(reply):
            memory.set(self.key(url), reply)
        return reply

    def is_full_page(self, reply: Reply) -> bool:
        return isinstance(body := self.read(reply), list) and len(body) >= PAGE_SIZE

    def request(self, method: str, url: str, headers: dict[str, str], body: bytes = b"") -> Reply:
        if is_stopped():
            raise Stopped
        limited, limit_key = f"{self.host} has limited the token's requests.", self.key(self.host)
        if (left := memory.get(limit_key, 0) - time.time()) > 0:
            raise Unavailable(limited, left)
        # Git reaches the same host through the environment's proxy.
        sending = send_request(
            method, url, JSON_HEADERS | self.headers | headers, body, limit=MAX_REPLY, uses_proxy=True
        )
        try:
            reply = asyncio.run(asyncio.wait_for(sending, self.timeout_sec))
        except TimeoutError:
            raise Unavailable(f"{self.host} did not answer within {self.timeout_sec:g} seconds.") from None
        except Unreachable as error:
            raise Unavailable(str(error)) from None
        if pause := pause_after(reply):
            memory.set(limit_key, time.time() + pause, pause)
            raise Unavailable(limited, pause)
        if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR or reply.status == HTTPStatus.REQUEST_TIMEOUT:
            raise Unavailable(f"{self.host} answered with status {reply.status}.")
        return reply

    def read(self, reply: Reply) -> Any:
        if reply.problem:
            said = f" It said: {message}" if (message := message_of(reply)) else ""
            advice = f" {ADVICE[reply.status]}" if reply.status in ADVICE else ""
            raise ForgeError(f"The API of {self.host} refused a request. {reply.problem}{advice}{said}", reply.status)
        if len(reply.body) > MAX_REPLY:
            raise ForgeError(f"The API of {self.host} sent a reply of more than {MAX_REPLY // 2**20} MB.")
        try:
            return json.loads(reply.body)
        except ValueError:
            raise ForgeError(f"{self.host} did not answer with JSON.", reply.status) from None
