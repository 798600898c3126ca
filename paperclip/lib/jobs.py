"""The base class of Celery jobs, and helpers that send jobs and process rows."""

import functools
import logging
import threading
import uuid
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import redis
from celery import current_app
from celery.app.task import Task
from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models import Model
from kombu.exceptions import OperationalError as BrokerError

from paperclip.lib.queues import BACKLOG_LIMIT, broker_queue

logger = logging.getLogger(__name__)

M = TypeVar("M", bound=Model)

periodic_job_locks: dict[str, threading.Lock] = {}
shutting_down = threading.Event()


class Job(Task):  # type: ignore[type-arg]
    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """Skip a periodic job that is already running in this worker.

        With a slow database, copies would use every thread.
        """
        lock = threading.Lock() if args or kwargs else periodic_job_locks.setdefault(self.name, threading.Lock())
        if not lock.acquire(blocking=False):
            return
        try:
            super().__call__(*args, **kwargs)
        except OperationalError as error:
            logger.error("The database failed %s, which a later tick makes up for: %s", self.name, error)
        finally:
            lock.release()


def process_each(rows: Iterable[M], process: Callable[[M], object]) -> list[M]:
    """Process each row, and continue after one that fails. Return the rows that failed."""
    failed = []
    for row in rows:
        try:
            process(row)
        except Exception:
            logger.exception("Could not process %s %s", row._meta.verbose_name, row.pk)
            failed.append(row)
    return failed


@functools.cache
def broker() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2)


def send_job(name: str, row_id: uuid.UUID, worker_queue: str = "") -> None:
    """Send the job after the commit. The database holds the work, so a lost message only delays it by one tick."""

    def send() -> None:
        queue = broker_queue(worker_queue)
        try:
            # Ticks would keep filling a named queue that has no worker. They stop if the common queue has none.
            if not worker_queue or broker().llen(queue) < BACKLOG_LIMIT:
                current_app.send_task(name, args=[str(row_id)], queue=queue, ignore_result=True)
        except (BrokerError, redis.RedisError) as error:
            logger.warning("The broker did not take %s: %s", name, error)

    transaction.on_commit(send, robust=True)
