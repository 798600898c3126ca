"""Transactions here are savepoints, so each write's count includes two for those."""

import pytest

from tests.world import ok


@pytest.mark.parametrize("history", [0, 15])
def test_the_five_calls_of_a_heartbeat(world, history, django_assert_num_queries):
    goal = world.goal()
    for _ in range(history):
        world.finish(world.backend, world.task(world.backend))
        world.task(world.backend, priority="low")
    task, run = world.task(world.backend, goalId=goal["id"]), world.run(world.backend)
    for queries, call in [
        (2, lambda: run.get("/agents/me")),
        (2, lambda: run.get("/agents/me/inbox-lite")),
        (7, lambda: run.checkout(task)),
        (2, lambda: run.get(f"/issues/{task['id']}/heartbeat-context")),
        (8, lambda: run.move(task, "done")),
    ]:
        with django_assert_num_queries(queries):
            ok(call())


@pytest.mark.parametrize("rows", [1, 8])
@pytest.mark.parametrize(
    ("path", "queries"),
    [
        ("issues", 4),
        ("agents", 4),
        ("org", 4),
        ("goals", 4),
        ("goals/progress", 5),
        ("projects", 4),
        ("heartbeat-runs", 4),
        ("activity", 4),
        ("dashboard", 3),
        ("approvals", 4),
        ("costs/by-issue", 5),
    ],
)
def test_lists_do_not_grow(world, rows, path, queries, django_assert_num_queries):
    for number in range(rows):
        goal, agent = world.goal(), world.hire(f"Agent {number}", world.cto)
        ok(world.board.post("{C}/projects", name="Site", goalId=goal["id"]))
        world.finish(agent, world.task(agent, goalId=goal["id"]), "in_review")
    with django_assert_num_queries(queries):
        ok(world.board.get(f"{{C}}/{path}"))
