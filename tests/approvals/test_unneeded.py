"""An approval ends when all of its tasks are cancelled."""

import pytest

from paperclip.company.jobs import cancel_unneeded_approvals
from tests.world import id_of, ok


def request(world, *tasks):
    body = {"type": "request_board_approval", "payload": {}, "issueIds": [id_of(task) for task in tasks]}
    with world.run(world.cto) as run:
        return ok(run.post("{C}/approvals", **body))


def status_after_cancelling(world, task, approval):
    ok(world.board.move(task, "cancelled"))
    world.forget_wakes()
    cancel_unneeded_approvals()
    return ok(world.board.get(f"/approvals/{id_of(approval)}"))["status"]


def test_the_job_is_scheduled(settings):
    assert cancel_unneeded_approvals.name in {entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()}


@pytest.mark.parametrize("status", ["pending", "revision_requested"])
def test_it_is_cancelled_with_its_last_task(world, status):
    first, parent = world.task(world.cto), world.task(world.cto)
    approval, without_tasks = request(world, first, world.task(world.cto, parentId=parent["id"])), request(world)
    if status == "revision_requested":
        ok(world.board.post(f"/approvals/{approval['id']}/request-revision", decisionNote="Cheaper."))
    assert status_after_cancelling(world, first, approval) == status
    assert status_after_cancelling(world, parent, approval) == "cancelled"
    assert world.wakes(world.cto) == []
    assert ok(world.board.get(f"/approvals/{without_tasks['id']}"))["status"] == "pending"
    ok(world.board.move(first, "todo"))
    assert world.finish(world.cto, first)["status"] == "done"


def test_a_proposed_hire_ends_with_it(world):
    task = world.task(world.cto)
    with world.run(world.cto) as run:
        ok(run.post("{C}/agent-hires", name="Ada", sourceIssueIds=[task["id"]]))
    assert status_after_cancelling(world, task, world.company.approvals.get()) == "cancelled"
    assert world.company.agents.get(name="Ada").status == "terminated"
