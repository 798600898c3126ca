import pytest

from tasks.services.escalation import escalate_overdue
from tests.world import ok, refused


def test_a_block_wakes_the_manager_then_climbs_to_the_board(world, clock):
    task = world.blocked(world.backend)
    assert task["waitingOn"]["agentId"] == str(world.cto.id)
    assert task["waitingOn"]["escalatesAt"] > task["waitingOn"]["since"]
    assert (world.wakes(world.cto), world.inbox(world.cto)) == (["issue_escalated"], [(task["id"], "unblock")])
    clock.pass_deadline(1790)
    assert world.waits_on(task) == world.cto
    clock.pass_deadline(11)
    assert (world.waits_on(task), world.inbox(world.cto), world.notices()) == (world.ceo, [], [])
    clock.pass_deadline()
    assert (world.waits_on(task), world.notices()) == ("board", ["blocked"])
    assert world.read(task)["waitingOn"]["escalatesAt"] is None
    assert world.read(task)["blockedReason"] == "I need the staging password."


def test_the_board_is_told_once_and_reminded_once_a_day(world, clock):
    world.blocked(world.ceo)
    clock.advance(3600)
    world.blocked(world.ceo)
    for _ in range(48):
        clock.pass_deadline(3600)
    assert world.notices() == ["blocked", "blocked", "reminder", "reminder"]


def test_managers_who_cannot_run_are_skipped(world):
    ok(world.board.post(f"/agents/{world.cto.id}/pause"))
    assert world.waits_on(world.blocked(world.backend)) == world.ceo


def test_an_answer_passes_the_task_back(world):
    task = world.blocked(world.backend)
    with world.heartbeat(world.cto) as run:
        ok(run.say(task, "It is in the vault."))
    assert (world.status(task), world.waits_on(task), world.inbox(world.cto)) == ("blocked", world.backend, [])
    run = world.heartbeat(world.backend)
    assert run.inbox() == [(task["id"], "resume")]
    assert ok(run.checkout(task))["blockedReason"] is None


def test_a_bystanders_comment_is_new_context_but_extends_no_deadline(world):
    task = world.blocked(world.backend, "@frontend do you have the password?")
    ok(world.run(world.frontend).say(task, "Try the vault."))
    assert world.inbox(world.backend) == [(task["id"], "resume")]
    assert world.read(task)["waitingOn"] == task["waitingOn"]


def test_the_owner_escalates_with_a_comment_and_that_is_no_new_context(world):
    task = world.blocked(world.backend)
    assert refused(world.run(world.backend).escalate(task)) == (403, "not_owner")
    cto = world.run(world.cto)
    assert refused(cto.escalate(task, "")) == (422, "comment_required")
    assert ok(cto.escalate(task))["waitingOn"]["agentId"] == str(world.ceo.id)
    assert world.inbox(world.backend) == []
    assert refused(cto.escalate(task)) == (403, "not_owner")
    assert ok(world.board.escalate(task, ""))["waitingOn"]["type"] == "board"
    assert refused(world.board.escalate(task)) == (422, "already_with_board")
    assert refused(cto.escalate(world.task(world.backend))) == (422, "not_stuck")


def test_a_manager_can_fix_it_directly(world):
    task = world.blocked(world.backend)
    with world.run(world.cto) as run:
        ok(run.assign(task, world.cto))
        ok(run.checkout(task))
        assert ok(run.move(task, "done"))["status"] == "done"


def test_a_first_owner_can_be_named(world):
    assert world.waits_on(world.blocked(world.backend, unblockDescriptor={"owner": "board"})) == "board"
    named = world.blocked(world.backend, unblockDescriptor={"owner": {"agentId": str(world.designer.id)}})
    assert world.inbox(world.designer) == [(named["id"], "unblock")]
    run, task = world.run(world.cto), world.task(world.cto)
    for owner in (world.cto, world.backend):
        reply = run.move(task, "blocked", unblockDescriptor={"owner": {"agentId": str(owner.id)}})
        assert refused(reply) == (422, "invalid_owner")


class TestDedup:
    def test_with_nothing_new_there_is_no_run_no_checkout_and_no_comment(self, world):
        task = world.blocked(world.backend)
        assert (world.inbox(world.backend), world.heartbeat(world.backend)) == ([], None)
        later = world.run(world.backend)
        for reply in (later.checkout(task), later.say(task, "Still stuck."), later.move(task, "blocked")):
            assert refused(reply) == (409, "no_new_context")
        assert refused(later.move(task, "todo")) == (403, "assignee_restricted")

    def test_the_run_that_blocked_may_add_to_its_reason_but_not_check_out(self, world):
        task, run = world.task(world.backend), world.run(world.backend)
        ok(run.move(task, "blocked"))
        ok(run.say(task, "And the username."))
        assert refused(run.checkout(task)) == (409, "no_new_context")

    def test_new_context_is_spent_by_a_run_that_only_comments(self, world):
        task = world.blocked(world.backend)
        ok(world.board.say(task, "Try again."))
        with world.heartbeat(world.backend) as run:
            ok(run.say(task, "That did not help."))
        assert (world.inbox(world.backend), world.waits_on(task)) == ([], world.cto)
        assert world.read(task)["blockedReason"] == "That did not help."

    def test_escalating_by_deadline_is_no_new_context(self, world, clock):
        world.blocked(world.backend)
        clock.pass_deadline()
        assert world.inbox(world.backend) == []


class TestStalls:
    def test_a_paused_agents_task_climbs_and_keeps_its_status(self, world, clock):
        task = world.task(world.backend)
        clock.advance(1000)
        ok(world.board.post(f"/agents/{world.backend.id}/pause"))
        clock.pass_deadline(1000)
        assert world.waits_on(task) == world.backend
        clock.pass_deadline(801)
        assert (world.status(task), world.inbox(world.cto)) == ("todo", [(task["id"], "unblock")])
        assert "Paused by" in world.read(task)["blockedReason"]
        ok(world.board.post(f"/agents/{world.backend.id}/resume"))
        assert (world.waits_on(task), world.inbox(world.cto)) == (world.backend, [])

    def test_an_absent_agent_is_late_only_after_its_due_wake(self, world, clock):
        hourly = world.hire("Hourly", world.cto, wake_on_demand=False, interval_sec=3600)
        task = world.task(hourly)
        clock.pass_deadline(3600 + 1700)
        assert world.waits_on(task) == hourly
        clock.pass_deadline(101)
        assert world.waits_on(task) == world.cto

    def test_a_task_queued_behind_a_busy_agent_is_not_stalled(self, world, clock):
        tasks = [world.task(world.backend) for _ in range(3)]
        world.run(world.backend)
        for _ in range(3):
            clock.pass_deadline()
        assert [world.waits_on(task) for task in tasks] == [world.backend] * 3

    def test_an_offer_that_nobody_takes(self, world, clock):
        task = world.task(offeredToAgentIds=["backend", "frontend"])
        clock.pass_deadline()
        assert world.waits_on(task) == world.cto
        ok(world.run(world.frontend).checkout(task))
        assert world.inbox(world.cto) == []

    def test_a_wait_on_a_backlog_task(self, world, clock):
        parked = world.task()
        task = world.task(world.backend, blockedByIssueIds=[parked["id"]])
        clock.pass_deadline()
        assert (world.waits_on(task), world.waits_on(parked), world.notices()) == (world.cto, "board", [])
        ok(world.board.assign(parked, world.frontend))
        assert (world.waits_on(task), world.read(task)["waitingOn"]["escalatesAt"]) == ("tasks", None)

    def test_a_manager_that_takes_a_stalled_wait_does_not_wait_on_itself(self, world, clock):
        task = world.task(world.backend, blockedByIssueIds=[world.task()["id"]])
        clock.pass_deadline()
        ok(world.run(world.cto).move(task, "blocked", assigneeAgentId="cto"))
        assert world.waits_on(task) == "tasks"

    def test_answers_that_change_nothing_cannot_keep_a_stall_from_the_board(self, world, clock):
        task = world.task(world.backend)
        ok(world.board.post(f"/agents/{world.backend.id}/pause"))
        owners = []
        for _ in range(6):
            clock.pass_deadline()
            owners.append(world.waits_on(task))
            if owners[-1] != "board":
                with world.run(owners[-1]) as run:
                    ok(run.say(task, "Please get on with it."))
        assert owners == [world.cto] * 3 + [world.ceo] * 2 + ["board"]

    def test_nothing_climbs_in_a_paused_company(self, world, clock):
        task = world.blocked(world.backend)
        world.configure(status="paused")
        clock.pass_deadline()
        assert world.waits_on(task) == world.cto


@pytest.mark.parametrize("count", [1, 10])
def test_a_sweep_with_nothing_due_is_one_query(world, count, django_assert_num_queries):
    for _ in range(count):
        world.task(world.backend)
    with django_assert_num_queries(1):
        escalate_overdue()


def test_an_escalation_delivers_its_mentions(world):
    task = world.blocked(world.backend)
    ok(world.run(world.cto).escalate(task, "@designer may have the password."))
    assert (world.inbox(world.designer), world.inbox(world.backend)) == ([(task["id"], "reply")], [])
