"""Asks a worker to do something now, and waits for its answer, which comes back through Redis."""

import contextlib
import json
import time
import uuid
from collections.abc import Callable
from typing import Any

from celery import current_app
from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError

from paperclip.lib.jobs import broker
from paperclip.lib.queues import broker_queue

REPLY_KEY = "paperclip:reply:{}"
START_SEC = 10
KEPT_SEC = 60
NO_REDIS = "Redis does not answer, so no worker can be asked."


class NoAnswer(Exception):
    """The message says why, as a sentence."""


def call_worker(job: str, *arguments: Any, worker_queue: str = "", timeout_sec: float) -> Any:
    """Send a job that uses `answer_call`. Call it outside any transaction, and pass it no secret."""
    key = REPLY_KEY.format(uuid.uuid4())
    try:
        current_app.send_task(
            job, args=[key, *arguments], queue=broker_queue(worker_queue), ignore_result=True, expires=START_SEC
        )
        next_message(key, START_SEC, f"No worker took it up within {START_SEC} seconds.")
        reply = next_message(key, timeout_sec, f"The worker did not finish within {timeout_sec:g} seconds.")
    except (BrokerError, RedisError) as error:
        raise NoAnswer(NO_REDIS) from error
    if "result" not in reply:
        raise NoAnswer("The worker failed at it. Its log says why.")
    return reply["result"]


def next_message(key: str, timeout_sec: float, complaint: str) -> Any:
    deadline = time.monotonic() + timeout_sec
    while time.monotonic() < deadline:
        # Each wait is shorter than the client's own timeout.
        if message := broker().blpop([key], timeout=1):
            return json.loads(message[1])
    raise NoAnswer(complaint)


def answer_call(key: str, work: Callable[[], Any]) -> None:
    """In the job: say that the work has started, do it, and send what it returns, which must be JSON."""

    def send(message: Any) -> None:
        with contextlib.suppress(RedisError), broker().pipeline() as pipeline:
            pipeline.rpush(key, json.dumps(message))
            pipeline.expire(key, KEPT_SEC)
            pipeline.execute()

    send("started")
    reply = {}
    try:
        reply["result"] = work()
    finally:
        send(reply)
