"""What all jobs share."""

import logging
import threading
from typing import Any

from celery.app.task import Task
from django.db import OperationalError

logger = logging.getLogger(__name__)

underway: dict[str, threading.Lock] = {}


class Job(Task):  # type: ignore[type-arg]
    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """One of beat's jobs never overlaps itself in a worker: behind a slow database they would take every thread."""
        turn = threading.Lock() if args or kwargs else underway.setdefault(self.name, threading.Lock())
        if not turn.acquire(blocking=False):
            return
        try:
            super().__call__(*args, **kwargs)
        except OperationalError as error:
            logger.error("The database failed %s, which a later tick makes up for: %s", self.name, error)
        finally:
            turn.release()
