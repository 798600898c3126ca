"""Work that has no code pays nothing for the gates, and checks do not hold up runs."""

import pytest

from paperclip.delivery import leases
from paperclip.delivery.runner import advance
from tests.world import ok

COUNTS = {False: [14, 7, 2, 8, 7, 10, 3, 8], True: [15, 8, 3, 8, 8, 10, 4, 8]}


@pytest.mark.parametrize("has_project", [False, True])
def test_a_task_with_no_branch_pays_no_query(world, has_project, django_assert_num_queries):
    """These are the counts from before there were gates."""
    fields = {"projectId": ok(world.board.post("{C}/projects", name="Site"))["id"]} if has_project else {}
    plain, reviewed = (world.task(world.backend, **fields) for _ in range(2))
    run, counts = world.run(world.backend), []
    for call in [
        lambda: world.board.create(world.backend, **fields),
        lambda: run.checkout(plain),
        lambda: run.get(f"/issues/{plain['id']}/heartbeat-context"),
        lambda: run.move(plain, "done"),
        lambda: run.checkout(reviewed),
        lambda: run.move(reviewed, "in_review"),
        lambda: world.board.read(reviewed),
        lambda: world.board.move(reviewed, "done"),
    ]:
        with django_assert_num_queries(100, exact=False) as queries:
            ok(call())
        counts.append(len(queries))
    assert counts == COUNTS[has_project]


def test_checks_never_take_a_heartbeats_thread(team, world, settings, django_assert_num_queries):
    """A job keeps its thread only while it has a lease, and the pool has room for all leases beside all runs."""
    tasks = [team.task(world.backend) for _ in range(settings.MAX_DELIVERY_JOBS + 1)]
    for task in tasks:
        world.finish(world.backend, task)
    jobs = list(filter(None, (leases.claim(task["id"]) for task in tasks)))
    assert len(jobs) == len(tasks) - 1
    assert len(jobs) + settings.MAX_LIVE_RUNS < settings.CELERY_WORKER_CONCURRENCY
    with django_assert_num_queries(5):
        assert not advance(tasks[-1]["id"])
    assert world.run(world.backend)
