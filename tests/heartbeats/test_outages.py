import threading
import time

import httpx
import pytest
from celery import Celery

from agents.outcome import LEASE_LOST, SUCCESS, failure
from paperclip.heartbeats import jobs, outcome, scheduler
from paperclip.heartbeats.admission import admit
from paperclip.heartbeats.api_monitor import ApiMonitor, api_monitor
from paperclip.lib.celery_overrides import Scheduler
from paperclip.lib.jobs import broker
from paperclip.lib.queues import BACKLOG_LIMIT, COMMON_QUEUE
from tests.world import ok

CRASH = failure("adapter_failed", "It exited with code 1.")
HEALTHY = httpx.Response(200, json={})


@pytest.fixture
def health(monkeypatch):
    """Sets what /api/health answers, and has the worker look at it."""
    for name, value in vars(ApiMonitor()).items():
        monkeypatch.setattr(api_monitor, name, value)

    def answer(reply):
        api_monitor.client = httpx.Client(transport=httpx.MockTransport(lambda _: reply))
        api_monitor.check()

    return answer


def test_lost_leases_count_against_nobody_until_the_agent_looks_like_their_cause(world):
    task = world.task(world.backend)
    for _ in range(outcome.MAX_EXCUSES + 1):
        run = world.heartbeat(world.backend)
        ok(run.checkout(task))
        assert run.end(LEASE_LOST).error_code == "lease_lost"
    assert (world.status(task), world.notices()) == ("in_progress", [])
    assert admit(world.backend.id).reason == "backing_off"


@pytest.mark.parametrize(
    ("reply", "is_down"),
    [
        (httpx.Response(502, text="Bad gateway"), True),
        (httpx.Response(503, json={"checks": {"database": False}}), True),
        (httpx.Response(503, json={"checks": {"database": True, "broker": False}}), False),
    ],
)
def test_nothing_is_launched_while_agents_could_not_use_the_api(world, health, reply, is_down):
    world.task(world.backend)
    health(reply)
    assert (world.heartbeat(world.backend) is None) == is_down
    health(HEALTHY)
    assert bool(world.heartbeat(world.backend)) == is_down


def test_only_a_failure_during_an_outage_is_ours(health):
    health(HEALTHY)
    before = time.monotonic()
    health(httpx.Response(502))
    health(HEALTHY)
    assert outcome.mark_if_outage(CRASH, before).error_code == "outage"
    assert outcome.mark_if_outage(SUCCESS, before) == SUCCESS
    assert outcome.mark_if_outage(CRASH, time.monotonic()) == CRASH


def test_beat_stops_sending_while_no_worker_takes_its_jobs(settings):
    broker().delete(COMMON_QUEUE)
    with Celery(broker=settings.CELERY_BROKER_URL, fixups=[], set_as_current=False) as app:
        app.conf.task_default_queue = settings.CELERY_TASK_DEFAULT_QUEUE
        app.conf.beat_schedule = {"tick": {"task": "tick", "schedule": 1e-6}}
        beat = Scheduler(app)
        for _ in range(3 * BACKLOG_LIMIT):
            beat.tick()
        assert broker().llen(COMMON_QUEUE) == BACKLOG_LIMIT
        broker().delete(COMMON_QUEUE)
        beat.tick()
        assert broker().llen(COMMON_QUEUE) == 1
        beat.connection.release()


def test_a_slow_tick_is_not_joined_by_more(monkeypatch):
    entered, may_leave = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(scheduler, "merge_pending_wakes", lambda: (entered.release(), may_leave.wait(10)))
    slow = threading.Thread(target=jobs.tidy)
    slow.start()
    assert entered.acquire(timeout=10)
    jobs.tidy()
    assert not entered.acquire(blocking=False)
    may_leave.set()
    slow.join()
    jobs.tidy()
    assert entered.acquire(blocking=False)
