import uuid

import pytest

from paperclip.lib.db.tree import MAX_DEPTH
from paperclip.lib.errors import Invalid
from tasks.services.editing import update_task
from tests.world import ok, refused


def waiting_parent(world, *assignees):
    parent = world.task(world.cto)
    with world.run(world.cto) as run:
        ok(run.checkout(parent))
        children = [ok(run.delegate(parent, agent)) for agent in assignees]
        assert refused(run.move(parent, "done")) == (422, "open_subtasks")
        ok(run.say(parent, "Delegated."))
    return parent, children


def test_a_parent_waits_for_free_and_resumes_once(world):
    parent, (first, second) = waiting_parent(world, world.backend, world.frontend)
    assert (world.status(parent), world.waits_on(parent)) == ("blocked", "tasks")
    assert (world.read(parent)["waitingOn"]["escalatesAt"], world.heartbeat(world.cto)) == (None, None)
    world.finish(world.backend, first)
    assert (world.status(parent), world.wakes(world.cto)) == ("blocked", [])
    ok(world.board.move(second, "cancelled"))
    assert (world.status(parent), world.wakes(world.cto)) == ("todo", ["issue_children_completed"])


def test_a_subtask_that_closes_during_the_parents_run_leaves_it_in_progress(world):
    parent = world.task(world.cto)
    with world.run(world.cto) as run:
        ok(run.checkout(parent))
        world.finish(world.backend, ok(run.delegate(parent, world.backend)))
        ok(run.say(parent, "Delegated."))
    assert world.inbox(world.cto) == [(parent["id"], "continue")]


def test_a_task_starts_when_its_last_blocker_is_done(world):
    first, second = world.task(world.frontend), world.task(world.designer)
    task = world.task(world.backend, status="blocked", blockedByIssueIds=[first["id"], second["id"]])
    assert [blocker["id"] for blocker in world.read(task)["blockedBy"]] == [first["id"], second["id"]]
    world.finish(world.frontend, first)
    assert world.wakes(world.backend) == []
    world.finish(world.designer, second)
    assert (world.status(task), world.wakes(world.backend)) == ("todo", ["issue_blockers_resolved"])
    ok(world.board.move(second, "todo", "Not right."))
    assert (world.waits_on(task), world.inbox(world.backend)) == ("tasks", [])
    ok(world.board.edit(task, blockedByIssueIds=[]))
    assert world.inbox(world.backend) == [(task["id"], "start")]


def test_a_cancelled_blocker_goes_to_the_manager(world):
    blocker = world.task(world.designer)
    task = world.task(world.backend, blockedByIssueIds=[blocker["id"]])
    ok(world.board.move(blocker, "cancelled"))
    assert (world.status(task), world.waits_on(task), world.inbox(world.backend)) == ("blocked", world.cto, [])
    ok(world.run(world.cto).say(task, "Go ahead without it."))
    assert world.finish(world.backend, task)["status"] == "done"


def test_a_comment_reaches_an_assignee_who_cannot_start_yet(world):
    task = world.task(world.backend, status="blocked", blockedByIssueIds=[world.task(world.designer)["id"]])
    ok(world.board.say(task, "How long will this take?"))
    run = world.heartbeat(world.backend)
    assert run.inbox() == [(task["id"], "reply")]
    ok(run.say(task, "A day."))
    assert refused(run.checkout(task)) == (409, "waiting_on_tasks")


def test_cycles_of_every_kind_are_refused(world):
    a = world.task()
    b = ok(world.board.delegate(a))
    c = world.task()
    ok(world.board.edit(b, blockedByIssueIds=[c["id"]]))
    for reply in (
        world.board.edit(a, blockedByIssueIds=[a["id"]]),
        world.board.edit(a, parentId=a["id"]),
        world.board.edit(a, parentId=b["id"]),
        world.board.edit(b, blockedByIssueIds=[a["id"]]),
        world.board.edit(c, blockedByIssueIds=[a["id"]]),
        world.board.edit(a, parentId=c["id"]),
        world.board.delegate(c, blockedByIssueIds=[a["id"]]),
    ):
        assert refused(reply) == (422, "cycle")


def test_a_tree_has_a_greatest_depth(world):
    task = world.task()
    for _ in range(MAX_DEPTH - 1):
        task = ok(world.board.delegate(task))
    assert refused(world.board.delegate(task)) == (422, "too_deep")


def test_a_closed_task_gains_no_open_subtask(world):
    parent = world.task(world.cto)
    child = ok(world.board.delegate(parent, world.backend))
    ok(world.board.move(parent, "cancelled"))
    for reply in (
        world.board.delegate(parent),
        world.board.edit(world.task(), parentId=parent["id"]),
        world.board.move(child, "todo"),
    ):
        assert refused(reply) == (422, "parent_closed")


def test_moving_the_last_subtask_away_resumes_the_parent(world):
    parent, [child] = waiting_parent(world, world.backend)
    grandchild = ok(world.board.delegate(child))
    other = world.task(goalId=world.goal()["id"])
    ok(world.board.edit(child, parentId=other["id"]))
    assert world.status(parent) == "todo"
    moved = world.read(grandchild)
    assert ([a["id"] for a in moved["ancestors"]], moved["goalId"]) == ([child["id"], other["id"]], other["goalId"])


def test_cancelling_a_tree(world):
    root = world.task(world.cto)
    done = world.finish(world.backend, ok(world.board.delegate(root, world.backend)))
    child = ok(world.board.delegate(root, world.backend))
    grandchild = ok(world.board.delegate(child, world.frontend, blockedByIssueIds=[done["id"]]))
    foreign = ok(world.board.delegate(child, world.designer))
    ok(world.run(world.cto).move(root, "cancelled", "We dropped the feature."))
    assert [world.status(task) for task in (done, child, grandchild)] == ["done", "cancelled", "cancelled"]
    assert "We dropped the feature." in world.moves(grandchild)[-1]["details"]["comment"]
    assert (world.status(foreign), world.waits_on(foreign)) == ("blocked", world.cmo)


class TestDelegation:
    @pytest.fixture
    def parent(self, world):
        return world.task(world.cto, goalId=world.goal()["id"])

    def test_a_subtask_serves_its_parents_goal(self, world, parent):
        run = world.run(world.cto)
        body = {"title": "Header", "acceptanceCriteria": ["1200 px wide"], "assigneeAgentId": "backend"}
        child = ok(run.post(f"/issues/{parent['id']}/children", **body), 201)
        assert (child["goalId"], child["requestDepth"], child["crossTeam"]) == (parent["goalId"], 1, False)
        assert child["description"].endswith("- 1200 px wide")
        assert refused(run.delegate(parent, goalId=world.goal("Other")["id"])) == (422, "unrelated_goal")
        below = world.goal("Part", parentId=parent["goalId"])
        narrower = ok(run.delegate(parent, goalId=below["id"]))
        assert narrower["goalId"] == below["id"]
        ok(world.board.patch(f"/goals/{below['id']}", parentId=None))
        assert world.read(narrower)["goalId"] == parent["goalId"]
        ok(world.board.edit(parent, goalId=below["id"]))
        assert world.read(child)["goalId"] == below["id"]

    def test_a_subtask_can_block_its_parent(self, world, parent):
        body = {"title": "First", "assigneeAgentId": "backend", "blockParentUntilDone": True}
        child = ok(world.board.post(f"/issues/{parent['id']}/children", **body))
        assert world.inbox(world.cto) == []
        world.finish(world.backend, child)
        assert world.inbox(world.cto) == [(parent["id"], "start")]

    def test_cross_team_work_always_has_a_billing_code(self, world, parent):
        run = world.run(world.cto)
        assert ok(run.delegate(parent, world.cmo, billingCode="launch"))["billingCode"] == "launch"
        assert ok(run.delegate(parent, offeredToAgentIds=["backend", "designer"]))["billingCode"] == "cto"
        ok(world.board.edit(parent, billingCode="q3"))
        child = ok(run.delegate(parent, world.designer))
        assert (child["crossTeam"], child["billingCode"]) == (True, "q3")
        assert refused(world.board.edit(child, billingCode=None)) == (422, "billing_code_required")
        assert ok(world.board.assign(child, world.backend))["crossTeam"]
        assert not ok(world.run(world.ceo).delegate(parent, world.designer))["crossTeam"]

    @pytest.mark.parametrize(("who", "allowed"), [("designer", False), ("cmo", True), ("ceo", True), ("cto", True)])
    def test_who_cancels_cross_team_work(self, world, parent, who, allowed):
        with world.run(world.cto) as run:
            child = ok(run.delegate(parent, world.designer))
        reply = world.run(getattr(world, who)).move(child, "cancelled")
        assert refused(reply) == ((200, None) if allowed else (403, "cross_team_cancel"))

    def test_the_receiver_hands_it_to_its_manager_who_may_cancel(self, world, parent):
        child = ok(world.run(world.cto).delegate(parent, world.designer))
        ok(world.run(world.designer).assign(child, world.cmo, "This is not design work."))
        ok(world.run(world.cmo).move(child, "cancelled"))


@pytest.mark.parametrize(("field", "most"), [("blocker_ids", 100), ("label_ids", 20)])
def test_the_limits_on_links_bind_every_caller(world, field, most):
    too_many = {field: [uuid.uuid4() for _ in range(most + 1)]}
    with pytest.raises(Invalid, match=f"at most {most} "):
        update_task(actor=world.actor, task_id=world.task()["id"], **too_many)
