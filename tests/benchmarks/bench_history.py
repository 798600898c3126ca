"""The heartbeat and every read, as history grows. BENCH_TASKS lists the sizes; the first is the heartbeat's base."""

import gc
import os
import statistics
from collections import defaultdict
from functools import partial

import pytest

from tests.benchmarks.reads import Read, all_reads
from tests.benchmarks.seed import execute, seed
from tests.benchmarks.timing import Caller, milliseconds, p95, timed

SIZES = [int(size) for size in os.environ.get("BENCH_TASKS", "1000,100000,1000000").split(",")]
HEARTBEATS, SHOWN = 200, int(os.environ.get("BENCH_SHOWN", 25))
heartbeat_times = defaultdict(dict)


def heartbeat_ms(world, worker):
    """The median of each of the five calls."""
    times = defaultdict(list)
    for _ in range(HEARTBEATS):
        task = world.task(worker)
        with world.run(worker) as run:
            agent, path = Caller.bearing(run.token), f"/api/issues/{task['id']}"
            calls = [
                partial(agent.get, "/api/agents/me"),
                partial(agent.get, "/api/agents/me/inbox-lite"),
                partial(agent.post, f"{path}/checkout", {}, "application/json"),
                partial(agent.get, f"{path}/heartbeat-context"),
                partial(agent.patch, path, {"status": "done", "comment": "Finished."}, "application/json"),
            ]
            for step, call in enumerate(calls):
                took, status = milliseconds(call)
                assert status == 200
                times[step].append(took)
    return [statistics.median(samples) for samples in times.values()]


def time_reads(reads, limit_ms):
    """Slowest first. The first call warms up, and leaves out what this caller may not ask."""
    times = []
    gc.collect()
    gc.freeze()  # as the web server does
    for read in reads:
        status = read.caller.get(read.url)
        assert status < 500, read
        if status == 200:
            times.append((p95(partial(read.caller.get, read.url), quick_ms=limit_ms / 2), read.who, read.url))
    return sorted(times, reverse=True)


def time_heartbeats(world, size):
    """Of a new agent, and of the busiest, whose queue grows with the company and fills its inbox."""
    with timed(f"Seeding {size:,} tasks"):
        seed(world, size)
        execute("CHECKPOINT")  # or writing the seed out would compete with the timings
    for who, worker in {"new": world.hire("Timed", world.cto), "busiest": world.backend}.items():
        calls = heartbeat_ms(world, worker)
        heartbeat_times[who][size] = sum(calls)
        print(f"\nThe {who} agent's heartbeat: {' + '.join(f'{ms:.1f}' for ms in calls)} = {sum(calls):.1f} ms", end="")


@pytest.mark.parametrize("size", SIZES)
def test_history_slows_nothing(live_world, settings, size):
    settings.METRICS_TOKEN, limit_ms = "scraper", 150 if size <= 100_000 else 500
    time_heartbeats(live_world, size)
    times = time_reads([*all_reads(live_world), Read("scraper", Caller.bearing("scraper"), "/api/metrics")], limit_ms)

    print(f"\n{len(times)} reads, p95: the median is {statistics.median(ms for ms, *_ in times):.0f} ms")
    for ms, who, url in times[:SHOWN]:
        print(f"{ms:7.0f} ms  {who:8} {url.replace(str(live_world.company.id), '{id}')}")
    assert [(who, url) for ms, who, url in times if ms > limit_ms] == []
    assert [who for who, times in heartbeat_times.items() if times[size] > 1.5 * times[SIZES[0]]] == []
