"""Replaces the defaults that make Celery slow to recover from a long outage. Beat loads this without Django."""

import logging
from typing import Any

from celery import beat
from celery.worker import consumer, state

from paperclip.lib.queues import BACKLOG_LIMIT, COMMON_QUEUE

logger = logging.getLogger(__name__)

RETRY_SEC = 2


class Scheduler(beat.Scheduler):
    """Sends no jobs while the queue is full, because they would fill Redis and delay the first useful job."""

    def tick(self, *args: Any, **kwargs: Any) -> float:
        try:
            channel: Any = self.connection.default_channel
            if channel.client.llen(COMMON_QUEUE) >= BACKLOG_LIMIT:
                return RETRY_SEC / 2
        except Exception as error:  # Kombu and the Redis client each have their own exception classes.
            logger.warning("Redis does not answer: %s", error)
            return RETRY_SEC / 2
        return super().tick(*args, **kwargs)

    def adjust(self, n: float, drift: float = 0) -> float:
        """Keep the delay as it is. Celery would wake 10 ms early and spin, which doubles an idle server's CPU use."""
        return n


class Consumer(consumer.Consumer):
    def ensure_connected(self, conn: Any) -> Any:
        """Reconnect at a fixed interval. Celery's own interval grows to 30 s, and no setting changes it."""
        conn.ensure_connection(
            lambda error, _: logger.warning("Redis does not answer: %s", error),
            interval_start=RETRY_SEC,
            interval_step=0,
            callback=state.maybe_shutdown,
        )
        self.first_connection_attempt = False
        return conn
