"""Asking a worker and waiting for its answer, through the real Redis."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from paperclip.lib import worker_calls
from paperclip.lib.jobs import broker
from paperclip.lib.queues import broker_queue
from paperclip.lib.worker_calls import NoAnswer, answer_call, call_worker


@pytest.fixture
def call():
    """Make a call in another thread. Return it, and the arguments that a worker would get."""
    with ThreadPoolExecutor() as pool:

        def call(timeout_sec=30):
            broker().delete(queue := broker_queue("calls"))
            future = pool.submit(call_worker, "double", 21, worker_queue="calls", timeout_sec=timeout_sec)
            while not (message := broker().blpop([queue], timeout=1)):
                assert not future.done(), future.exception()
            return future, *json.loads(base64.b64decode(json.loads(message[1])["body"]))[0]

        yield call


def test_the_answer_comes_back_and_leaves_nothing_in_redis(call):
    future, key, number = call()

    answer_call(key, lambda: {"lỗi": 2 * number})

    assert (future.result(), broker().exists(key)) == ({"lỗi": 42}, 0)


def test_a_crash_is_told_at_once(call):
    future, key, _ = call()

    with pytest.raises(ZeroDivisionError):
        answer_call(key, lambda: 1 / 0)

    assert "failed at it" in str(future.exception())


def test_a_call_that_nobody_takes_up_ends(call, monkeypatch):
    monkeypatch.setattr(worker_calls, "START_SEC", 0.1)

    with pytest.raises(NoAnswer, match="No worker took it up"):
        call()[0].result()


def test_a_late_answer_expires(call):
    future, key, _ = call(timeout_sec=0.1)

    answer_call(key, lambda: str(future.exception()))

    assert "did not finish within 0.1 seconds" in str(future.exception())
    assert 0 < broker().ttl(key) <= worker_calls.KEPT_SEC
