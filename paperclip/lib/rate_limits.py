"""Rate limits that stop a looping agent and password guessing. They are far above normal use.

Each web process keeps its own counts. This needs no round trip, and works while Redis is down.
"""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass

from django.core.cache import cache

from paperclip.lib.errors import TooMany


@dataclass(frozen=True)
class RateLimit:
    what: str
    limit: int
    window_sec: int

    def count_call(self, who: object) -> str:
        """Count a call, or refuse it. Return the key of its counter."""
        window, elapsed = divmod(int(time.time()), self.window_sec)
        key = hashlib.sha256(f"{self.what} {window} {who}".encode()).hexdigest()
        if not cache.add(key, 1, 2 * self.window_sec) and cache.incr(key) > self.limit:
            wait = self.window_sec - elapsed
            raise TooMany("rate_limited", f"Too many {self.what}. Try again in {wait} seconds.", retryAfterSec=wait)
        return key


def uncount_call(key: str) -> None:
    with suppress(ValueError):  # The counter may have left the cache.
        cache.decr(key)


AGENT_WRITES = RateLimit("writes", 1200, 60)
SIGN_INS_BY_NAME = RateLimit("attempts for this name", 10, 900)
SIGN_INS_BY_ADDRESS = RateLimit("attempts from this address", 100, 900)
