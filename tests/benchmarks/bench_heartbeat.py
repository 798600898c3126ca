"""The Python time of one heartbeat, and what each use of a library's internals saves of it."""

import statistics
import time
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

from django.core.cache import cache
from django.db import connection
from django.db.backends.postgresql.psycopg_any import register_tzloader

from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.times import read_times_quickly
from tests.benchmarks.timing import Caller

ROUNDS, HEARTBEATS = 15, 20


@contextmanager
def with_djangos_times():
    register_tzloader(connection.timezone, connection.connection)
    yield
    read_times_quickly(connection)


def with_the_orm():
    return patch.object(compiled, "__call__", lambda query, *arguments: list(query.build(*arguments)))


VARIANTS = {"as it is": nullcontext, "Django's timestamps": with_djangos_times, "no compiled queries": with_the_orm}


def python_milliseconds(world):
    cache.clear()  # It holds the count of the limit on writes.
    tasks = [world.task(world.backend)["id"] for _ in range(HEARTBEATS)]
    with world.run(world.backend) as run:
        agent, started = Caller.bearing(run.token), time.thread_time()
        for task in tasks:
            done = {"status": "done", "comment": "Finished and checked."}
            statuses = [
                agent.get("/api/agents/me"),
                agent.get("/api/agents/me/inbox-lite"),
                agent.post(f"/api/issues/{task}/checkout", {}, "application/json"),
                agent.get(f"/api/issues/{task}/heartbeat-context"),
                agent.patch(f"/api/issues/{task}", done, "application/json"),
            ]
            assert set(statuses) == {200}
        return 1000 * (time.thread_time() - started) / HEARTBEATS


def test_each_use_of_internals_saves_time(live_world):
    times = {name: [] for name in VARIANTS}
    for _ in range(ROUNDS):
        for name, variant in VARIANTS.items():
            with variant():
                times[name].append(python_milliseconds(live_world))

    medians = {name: statistics.median(found) for name, found in times.items()}
    print("".join(f"\nOne heartbeat, {name}: {median:.2f} ms of Python" for name, median in medians.items()))
    assert min(medians, key=medians.get) == "as it is"
