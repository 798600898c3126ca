"""Times every GET of the API, and a heartbeat's five calls, on a long history. BENCH_TASKS sets its size."""

import statistics
import time
from collections import defaultdict

from agents.models import Run
from tests.access.things import ENDPOINTS, address, things_of
from tests.benchmarks.bench_pages import LIMIT_MS, TASKS, measure
from tests.benchmarks.seed import seed
from tests.world import World, ok

ROUNDS = 30


def heartbeat_ms(world):
    agent, times = world.hire("Timed", world.cto), defaultdict(list)
    for _ in range(ROUNDS):
        task = world.task(agent)
        with world.run(agent) as run:
            for name, call in {
                "me": lambda run=run: run.get("/agents/me"),
                "inbox": lambda run=run: run.get("/agents/me/inbox-lite"),
                "checkout": lambda run=run, task=task: run.checkout(task),
                "context": lambda run=run, task=task: run.get(f"/issues/{task['id']}/heartbeat-context"),
                "finish": lambda run=run, task=task: run.move(task, "done"),
            }.items():
                start = time.perf_counter()
                ok(call())
                times[name].append(1000 * (time.perf_counter() - start))
    return sum(map(statistics.median, times.values()))


def filters(world):
    goal = world.company.goals.get(title="Grow market 1").id
    queries = ["status=blocked,in_progress", f"assigneeAgentId={world.backend.id}", f"goalId={goal}", "priority=low"]
    queries += ["billingCode=team-1", "sortField=updated", f"participantAgentId={world.cmo.id}", "offset=20000"]
    queries += ["q=zebra", "q=audit+invoice", "q=customers"]
    return [f"companies/{world.company.id}/issues?limit=50&{query}" for query in queries]


def test_every_read_answers_in_time(transactional_db, monkeypatch):
    monkeypatch.setattr(Run, "may_write", property(lambda run: not run.has_ended))  # no worker renews these leases
    before = heartbeat_ms(World("Small", "SMALL"))
    world = World()
    seed(world, TASKS)
    after, things = heartbeat_ms(world), things_of(world)
    paths = [address(route, things) for route, endpoint in ENDPOINTS if endpoint.method == "get"]
    paths = [path for path in paths if not path.endswith("/content")] + filters(world)
    callers = {"Board": world.board, "manager": world.run(world.cto), "agent": world.run(world.designer)}
    results = {(who, path): measure(api.client, f"/api/{path}") for who, api in callers.items() for path in paths}

    print(f"\nA heartbeat: {before:.1f} ms with no history, {after:.1f} ms at {TASKS:,} tasks")
    for (who, path), (milliseconds, queries, _) in sorted(results.items(), key=lambda item: -item[1][0]):
        print(f"{milliseconds:7.1f} ms {queries:3} queries  {who:8} {path.replace(str(world.company.id), '{id}')}")
    assert after < 1.5 * before
    assert [key for key, (milliseconds, *_) in results.items() if milliseconds > LIMIT_MS] == []
