"""Publishes an import's progress for a page.

It uses Redis, because the import's rows are invisible until it commits.
"""

import time
from contextlib import suppress
from typing import Any

import orjson
import redis
from django.conf import settings

from paperclip.lib.progress import Progress

EVERY_SEC, KEPT_SEC = 0.3, 600


def connect() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=0.2, socket_connect_timeout=0.2)


def publisher(key: str) -> Progress:
    due = 0.0

    def publish(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            with suppress(redis.RedisError), connect() as client:
                client.set(f"import:{key}", orjson.dumps({"stage": stage, "done": done, "total": total}), ex=KEPT_SEC)
            due = time.monotonic() + EVERY_SEC

    return publish


def latest(key: str) -> dict[str, Any]:
    with suppress(redis.RedisError), connect() as client:
        if isinstance(stored := client.get(f"import:{key}"), bytes):
            return dict(orjson.loads(stored))
    return {}
