"""Rate limits that stop a looping agent and password guessing. They are far above normal use.

Each web process keeps its own counts. This needs no round trip, and works while Redis is down.
"""

import hashlib
import time
from dataclasses import dataclass

from django.core.cache import cache

from paperclip.lib.errors import TooMany


@dataclass(frozen=True)
class RateLimit:
    what: str
    limit: int
    window_sec: int

    def count_call(self, who: object) -> None:
        window, elapsed = divmod(int(time.time()), self.window_sec)
        key = hashlib.sha256(f"{self.what} {window} {who}".encode()).hexdigest()
        if not cache.add(key, 1, 2 * self.window_sec) and cache.incr(key) > self.limit:
            wait = self.window_sec - elapsed
            raise TooMany("rate_limited", f"Too many {self.what}. Try again in {wait} seconds.", retryAfterSec=wait)


AGENT_WRITES = RateLimit("writes", 1200, 60)
SIGN_INS_BY_NAME = RateLimit("attempts for this name", 10, 900)
SIGN_INS_BY_ADDRESS = RateLimit("attempts from this address", 100, 900)
