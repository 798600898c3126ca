import itertools

import pytest
from django.contrib.auth.models import User

from paperclip.company.services.members import invite_member, remove_member
from tasks.models import Status, Task
from tests.world import ok, refused

# Written out again on purpose: this is the contract, and the code's table must match it.
TABLE = {
    "backlog": {"todo", "cancelled"},
    "todo": {"in_progress", "backlog", "blocked", "cancelled"},
    "in_progress": {"in_review", "done", "blocked", "todo", "cancelled"},
    "in_review": {"done", "todo", "cancelled"},
    "blocked": {"in_progress", "todo", "backlog", "cancelled"},
    "done": {"todo"},
    "cancelled": {"todo"},
}
STEERING = {
    ("backlog", "todo"),
    ("todo", "backlog"),
    ("todo", "blocked"),
    ("in_progress", "blocked"),
    ("in_progress", "todo"),
    ("blocked", "todo"),
    ("blocked", "backlog"),
}
CANCELLING = {(status, "cancelled") for status in ("backlog", "todo", "in_progress", "in_review", "blocked")}
DECIDING = {("in_review", "done"), ("in_review", "todo")}
MAY = {
    "board": STEERING | CANCELLING | DECIDING | {("done", "todo"), ("cancelled", "todo")},
    "ceo": STEERING | CANCELLING,
    "cto": STEERING | CANCELLING | DECIDING,  # the assignee's manager, and so its reviewer
    "backend": CANCELLING | {("todo", "blocked")} | {("in_progress", to) for to in TABLE["in_progress"]},
    "frontend": set(),  # a peer that was mentioned, so it can read the task
}


def task_in(world, holder, status):
    task = world.task(world.backend, status="backlog" if status == "backlog" else "todo")
    ok(world.board.say(task, "@frontend for your information"))
    if status == "cancelled":
        ok(world.board.move(task, status))
    elif status not in ("backlog", "todo"):
        ok(holder.checkout(task))
        ok(holder.move(task, status))
    return task


@pytest.mark.parametrize("who", MAY)
def test_all_49_pairs(world, who):
    holder = world.run(world.backend)
    caller = world.board if who == "board" else holder if who == "backend" else world.run(getattr(world, who))
    for start, to in itertools.product(Status.values, repeat=2):
        task = task_in(world, holder, start)
        reply, pair = caller.move(task, to), (start, to)
        after = world.status(task)
        if pair == ("in_review", "in_progress") and ("in_review", "todo") in MAY[who]:
            assert (reply.status_code, after) == (200, "todo")  # a reviewer's way to request changes
            continue
        if pair in MAY[who]:
            assert (reply.status_code, after) == (200, to), (pair, reply.content)
            continue
        assert after == start, pair
        if to == "in_progress" and not (start == to and who in ("board", "backend")):
            assert refused(reply) == (422, "checkout_required"), pair
        elif start == to:
            assert reply.status_code == 200, (pair, reply.content)
            assert "status" not in reply.json()["changes"]
        elif to not in TABLE[start]:
            assert refused(reply) == (422, "invalid_transition"), pair
            assert set(reply.json()["details"]["permitted"]) == TABLE[start]
        else:
            assert reply.status_code in (403, 409), (pair, reply.content)


@pytest.mark.parametrize("status", Status.values)
def test_context_lists_exactly_the_moves_that_work(world, status):
    holder = world.run(world.backend)
    for caller in (holder, world.board, world.run(world.cto)):
        listed = ok(caller.get(f"/issues/{task_in(world, holder, status)['id']}/heartbeat-context"))["moves"]
        worked = set()
        for to in TABLE[status]:
            task = task_in(world, holder, status)
            reply = caller.checkout(task) if to == "in_progress" else caller.move(task, to)
            worked |= {to} if reply.status_code == 200 else set()
        assert set(listed) == worked


def test_a_new_task_starts_by_its_assignee(world):
    assert world.task()["status"] == "backlog"
    assert world.task(world.backend)["status"] == "todo"
    assert world.task(offeredToAgentIds=["backend", "frontend"])["status"] == "todo"
    assert world.task(world.backend, status="backlog")["status"] == "backlog"
    assert refused(world.board.create(status="todo")) == (422, "assignee_required")
    assert refused(world.board.create(world.backend, status="in_progress")) == (422, "checkout_required")
    for status in ("done", "cancelled", "in_review", "blocked"):
        assert refused(world.board.create(world.backend, status=status)) == (422, "invalid_transition")
    assert [task.identifier for task in Task.objects.order_by("number")] == [f"ACME-{n}" for n in (1, 2, 3, 4)]


def test_assigning_a_backlog_task_makes_it_todo_unless_a_status_is_given(world):
    assert ok(world.board.edit(world.task(), assigneeAgentId="backend"))["status"] == "todo"
    assert ok(world.board.edit(world.task(), assigneeAgentId="backend", status="backlog"))["status"] == "backlog"
    assert refused(world.board.move(world.task(), "todo")) == (422, "assignee_required")
    assert refused(world.board.edit(world.task(world.backend), assigneeAgentId=None)) == (422, "assignee_required")


def test_every_move_stores_actor_time_run_and_comment(world):
    task = world.task(world.backend)
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        done = ok(run.move(task, "done", "Shipped."))
    checkout, finish = world.moves(task)
    assert checkout["details"]["comment"] == "Checked out by Backend."
    assert finish["details"]["comment"] == "Shipped."
    assert finish["details"]["commentId"] == done["comment"]["id"]
    for entry in (checkout, finish):
        assert (entry["actorId"], entry["runId"]) == (str(world.backend.id), str(run.run.id))
        assert entry["createdAt"] >= task["createdAt"]


def test_an_agent_moves_with_a_comment_or_right_after_its_own(world):
    task = world.task(world.backend)
    run = world.run(world.backend)
    ok(run.say(task, "Looking at this."))
    ok(run.checkout(task))
    assert refused(run.edit(task, status="done")) == (422, "comment_required")
    assert refused(run.edit(task, status="done", comment="  ")) == (422, "comment_required")
    ok(run.say(task, "All done."))
    ok(world.board.say(task, "Are you sure?"))
    assert refused(run.edit(task, status="done")) == (422, "comment_required")
    ok(run.say(task, "Yes."))
    ok(run.edit(task, status="done"))
    assert world.moves(task)[-1]["details"]["comment"] == "Yes."


def test_people_explain_only_blocks_cancels_reopenings_and_requested_changes(world):
    task = world.task(world.backend)
    for status in ("blocked", "cancelled"):
        assert refused(world.board.edit(task, status=status)) == (422, "comment_required")
    ok(world.board.edit(task, status="backlog"))
    assert world.moves(task)[-1]["details"]["comment"] == "Moved to “Backlog” by acme-board."
    ok(world.board.move(task, "cancelled"))
    assert refused(world.board.edit(task, status="todo")) == (422, "comment_required")
    in_review = world.finish(world.backend, world.task(world.backend), "in_review")
    assert refused(world.board.edit(in_review, status="todo")) == (422, "comment_required")


def test_a_refused_update_changes_nothing(world):
    task = world.task(world.backend)
    assert world.board.move(task, "done", title="New title").status_code == 422
    assert world.read(task)["title"] == task["title"]
    assert world.comments(task) == []


def test_a_comment_reopens_nothing_unless_the_board_says_so(world):
    task = world.finish(world.backend, world.task(world.backend))
    world.forget_wakes()
    ok(world.board.say(task, "Nice work."))
    assert (world.status(task), world.wakes(world.backend)) == ("done", [])
    reopen = {"body": "It broke again.", "reopen": True}
    assert world.run(world.ceo).post(f"/issues/{task['id']}/comments", **reopen).status_code == 403
    ok(world.board.post(f"/issues/{task['id']}/comments", **reopen))
    assert (world.status(task), world.read(task)["completedAt"]) == ("todo", None)


def test_an_attempt_to_skip_checkout_is_recorded(world):
    task = world.task(world.backend)
    assert refused(world.run(world.backend).move(task, "in_progress")) == (422, "checkout_required")
    assert ok(world.board.get(f"/issues/{task['id']}/activity"))[0]["action"] == "issue.checkout_bypass_refused"
    assert world.comments(task) == []


def test_a_person_works_by_the_same_table(world):
    task = world.task(assigneeUserId=str(world.user.id))
    assert task["waitingOn"]["type"] == "user"
    assert refused(world.board.move(task, "done")) == (422, "invalid_transition")
    assert ok(world.board.checkout(task))["checkoutRunId"] is None
    assert ok(world.board.move(task, "blocked"))["waitingOn"]["type"] == "board"
    ok(world.board.checkout(task))
    assert ok(world.board.edit(task, status="in_review"))["waitingOn"]["type"] == "board"
    assert ok(world.board.edit(task, status="done"))["waitingOn"] is None


def test_nothing_is_deleted(world):
    task = world.task()
    assert refused(world.board.delete(f"/issues/{task['id']}")) == (422, "never_deleted")
    assert world.board.delete(f"/goals/{world.goal()['id']}").status_code == 405


def test_a_reopened_task_of_someone_who_has_left_goes_to_whoever_reopens_it(world):
    on_board = {"actor": world.actor, "company_id": world.company.id}
    invite_member(**on_board, username="guest")
    guest = User.objects.get(username="guest")
    task = world.task(assigneeUserId=str(guest.id))
    ok(world.board.move(task, "cancelled"))
    remove_member(actor=world.actor, member_id=guest.memberships.get().id)
    assert ok(world.board.move(task, "todo"))["assigneeUserId"] == str(world.user.id)


def test_a_reopened_task_always_has_someone_to_do_it(world):
    loner = world.hire("Loner", None)
    tasks = [
        world.task(),
        world.task(loner),
        world.task(offeredToAgentIds=[str(loner.id), str(world.backend.id)]),
        world.task(loner),
    ]
    for task in tasks:
        ok(world.board.move(task, "cancelled"))
    ok(world.board.post(f"/agents/{loner.id}/terminate"))
    nobodys, orphan, offered = (ok(world.board.move(task, "todo")) for task in tasks[:3])
    assert nobodys["assigneeUserId"] == orphan["assigneeUserId"] == str(world.user.id)
    assert offered["offeredToAgentIds"] == [str(world.backend.id)]
    assert ok(world.board.assign(tasks[3], world.cmo, status="todo"))["assigneeAgentId"] == str(world.cmo.id)
