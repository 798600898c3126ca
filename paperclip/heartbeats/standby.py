"""A worker's thread that watches the API, and answers for the worker's queues while that is up."""

import logging
import threading
import time
from contextlib import suppress

from django.conf import settings
from redis import RedisError

from paperclip.heartbeats.outages import api_monitor
from paperclip.heartbeats.queues import answer_for_queues
from paperclip.heartbeats.watch import shutting_down

logger = logging.getLogger(__name__)

COMPLAIN_EVERY_SEC = 30


def stand_by() -> None:
    """For the life of a worker: answer for its queues, as long as agents here could reach the API."""
    complained = time.monotonic()
    while not shutting_down.is_set():
        api_monitor.look()
        if not api_monitor.is_down:
            complained = time.monotonic()
            with suppress(RedisError):
                answer_for_queues()
        elif time.monotonic() - complained > COMPLAIN_EVERY_SEC:
            complained = time.monotonic()
            logger.error("No agent is launched here until %s (PAPERCLIP_API_URL) answers.", settings.API_URL)
        shutting_down.wait(0.25 if api_monitor.is_down else 1)


def start_standing_by() -> None:
    api_monitor.start()
    threading.Thread(target=stand_by, name="stand-by", daemon=True).start()
