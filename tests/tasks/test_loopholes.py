"""A misbehaving agent tries to get round each rule, with calls that are each legal by themselves."""

import pytest

from tests.world import ok, refused

RESTRICTED = (403, "assignee_restricted")


def reviewed_by(agent):
    return {"stages": [{"participants": [{"type": "agent", "agentId": str(agent.id)}]}]}


def delegated(world, requester, to=None, **body):
    """A subtask of a task of the requester's own."""
    parent = world.task(requester)
    with world.run(requester) as run:
        return ok(run.delegate(parent, to, **body))


def repeat_until_board(world, task, trick, most):
    for _ in range(most):
        if world.waits_on(task) == "board":
            return
        if (owner := world.waits_on(task)) in (world.cto, world.ceo) and world.status(task) == "blocked":
            with world.run(owner) as run:
                ok(run.say(task, "Try again."))
        trick()
    assert world.waits_on(task) == "board"


def test_a_review_cannot_be_taken_back_from_the_board(world, clock):
    task = world.finish(world.backend, world.task(world.backend), "in_review")
    clock.pass_deadline()
    clock.pass_deadline()
    with world.run(world.cto) as run:
        assert refused(run.edit(task, executionPolicy=reviewed_by(world.cto))) == (422, "in_review")
        assert refused(run.move(task, "done")) == (403, "not_reviewer")
    assert world.waits_on(task) == "board"


def test_an_author_cannot_shake_off_its_reviewer_by_handing_it_the_task(world):
    task = world.finish(world.backend, world.task(world.backend), "in_review")
    assert refused(world.run(world.backend).assign(task, world.cto)) == (422, "stays_assigned")
    assert ok(world.run(world.cto).assign(task, world.frontend, status="todo"))["status"] == "todo"


def test_offering_a_blocked_task_to_oneself_is_no_new_context(world):
    task = world.blocked(world.backend)
    run = world.run(world.backend)
    assert refused(run.edit(task, offeredToAgentIds=["backend"])) == (409, "no_new_context")
    assert refused(run.checkout(task)) == (409, "no_new_context")
    assert world.waits_on(task) == world.cto


def test_a_receiver_cannot_cancel_by_passing_the_task_down(world):
    cfo = world.hire("CFO", world.ceo)
    clerk = world.hire("Clerk", cfo)
    first, second = delegated(world, world.backend, world.cmo), delegated(world, world.backend, world.cmo)
    ok(world.run(world.backend).assign(second, cfo))
    for task, receiver, report in ((first, world.cmo, world.designer), (second, cfo, clerk)):
        run = world.run(receiver)
        ok(run.assign(task, report))
        assert refused(run.move(task, "cancelled")) == (403, "cross_team_cancel")


def test_an_assignee_cannot_finish_by_moving_a_subtask_away(world):
    parent, other = world.task(world.backend), world.task(world.backend)
    subtask = ok(world.board.delegate(parent, world.frontend))
    run = world.run(world.backend)
    ok(run.checkout(parent))
    for elsewhere in (None, other["id"]):
        assert refused(run.edit(subtask, parentId=elsewhere)) == RESTRICTED
    assert refused(run.move(parent, "done")) == (422, "open_subtasks")


def test_a_task_made_beforehand_cannot_be_delegated_past_the_limit(world):
    world.configure(maxDelegationDepth=1)
    deepest = delegated(world, world.cto, world.backend)
    with world.run(world.frontend) as run:
        spare = ok(run.create())
    ok(world.board.assign(deepest, world.frontend))
    run = world.run(world.frontend)
    assert refused(run.delegate(deepest, world.designer)) == (422, "delegation_too_deep")
    assert refused(run.edit(spare, parentId=deepest["id"])) == (422, "delegation_too_deep")


def test_an_assignee_cannot_unpark_its_task_through_a_report(world):
    task = world.task(world.cto, status="backlog")
    run = world.run(world.cto)
    ok(run.assign(task, world.backend, status="backlog"))
    assert refused(run.move(task, "todo")) == RESTRICTED


def test_an_assignee_cannot_park_its_task_through_a_report(world):
    task = world.task(world.cto)
    run = world.run(world.cto)
    assert refused(run.assign(task, world.backend, status="backlog")) == RESTRICTED
    ok(run.assign(task, world.backend))
    assert refused(run.move(task, "backlog")) == RESTRICTED


def test_offering_a_task_to_oneself_does_not_lift_the_assignees_limits(world):
    run = world.run(world.backend)
    task = ok(run.create(offeredToAgentIds=["backend"]))
    ok(world.board.edit(task, blockedByIssueIds=[world.task(world.designer)["id"]]))
    assert refused(run.edit(task, blockedByIssueIds=[])) == RESTRICTED
    assert refused(run.move(task, "backlog")) == RESTRICTED


def test_toggling_a_blocker_of_ones_own_reaches_the_board(world):
    task = world.task(world.backend)

    def toggle():
        with world.run(world.backend) as run:
            ok(run.edit(task, blockedByIssueIds=[ok(run.create())["id"]]))
            ok(run.edit(task, blockedByIssueIds=[]))

    world.configure(maxIdleRuns=100)
    repeat_until_board(world, task, toggle, most=5)


def test_cancelling_a_blocker_of_ones_own_reaches_the_board(world):
    task = world.task(world.backend)

    def block_and_cancel():
        with world.run(world.backend) as run:
            blocker = ok(run.create())
            ok(run.edit(task, blockedByIssueIds=[blocker["id"]]))
            ok(run.move(blocker, "cancelled"))

    repeat_until_board(world, task, block_and_cancel, most=6)


def test_waiting_on_throwaway_subtasks_reaches_the_board(world):
    world.configure(maxTaskRuns=4)
    task = world.task(world.backend)

    def wait_and_cancel():
        with world.run(world.backend) as run:
            subtask = ok(run.delegate(task))
            ok(run.move(task, "blocked"))
            ok(run.move(subtask, "cancelled"))

    repeat_until_board(world, task, wait_and_cancel, most=4)


def test_a_manager_cannot_restart_the_deadline_for_ever(world):
    parked, offered = world.task(world.backend), world.task(offeredToAgentIds=["backend"])
    run = world.run(world.cto)
    for name in ("frontend", "backend", "frontend"):
        ok(run.move(parked, "backlog"))
        ok(run.move(parked, "todo"))
        ok(run.edit(offered, offeredToAgentIds=[name]))
    assert world.waits_on(parked) == world.waits_on(offered) == world.ceo
    assert refused(run.move(parked, "backlog")) == refused(run.assign(offered, world.backend)) == (409, "escalated")


def runs_until_stopped(world, agent, busywork):
    runs = 0
    while runs < 10 and world.fresh(agent).can_run:
        runs += 1
        with world.run(agent) as run:
            ok(busywork(run))
    return runs


def test_talking_on_another_task_does_not_hide_an_ignored_inbox(world):
    finished = world.finish(world.backend, world.task(world.backend))
    world.task(world.backend)
    assert runs_until_stopped(world, world.backend, lambda run: run.say(finished, "Still fine.")) == 3


def test_editing_an_answered_task_is_not_resuming_it(world):
    task = world.blocked(world.backend)
    ok(world.board.say(task, "Here is the password."))
    assert runs_until_stopped(world, world.backend, lambda run: run.edit(task, title=str(run.run.id))) == 3


def test_a_task_is_not_reopened_for_a_terminated_agent(world):
    task = world.finish(world.backend, world.task(world.backend))
    ok(world.board.post("/agents/backend/terminate"))
    assert ok(world.board.move(task, "todo"))["assigneeAgentId"] == str(world.cto.id)


def test_a_parent_resumes_although_its_assignee_just_said_that_it_still_waits(world):
    parent = world.task(world.backend)
    with world.run(world.backend) as run:
        subtask = ok(run.delegate(parent, world.frontend))
        ok(run.move(parent, "blocked"))
    ok(world.board.say(parent, "How is it going?"))
    with world.run(world.backend) as run:
        ok(run.say(parent, "Still waiting on Frontend."))
        world.finish(world.frontend, subtask)
    assert world.inbox(world.backend) == [(parent["id"], "start")]


def test_a_manager_that_takes_a_stalled_wait_does_not_wait_on_itself(world, clock):
    task = world.task(world.backend)
    with world.run(world.backend) as run:
        ok(run.delegate(task))
        ok(run.move(task, "blocked"))
    clock.pass_deadline()
    run = world.run(world.cto)
    assert run.inbox() == [(task["id"], "unblock")]
    ok(run.assign(task, world.cto))
    ok(run.checkout(task))


def test_blocking_and_handing_up_at_once_does_not_skip_the_manager(world):
    task = world.task(world.backend)
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        ok(run.assign(task, world.cto, status="blocked"))
    assert (world.inbox(world.cto), world.inbox(world.ceo)) == ([(task["id"], "resume")], [])
    assert (world.wakes(world.cto), world.wakes(world.ceo)) == (["issue_assigned"], [])


def test_cancelling_a_linked_task_does_not_take_an_escalation_from_the_board(world, clock):
    subtask = delegated(world, world.backend, world.designer)
    with world.run(world.designer) as run:
        below = ok(run.delegate(subtask, world.designer))
        ok(run.move(below, "blocked", unblockDescriptor={"owner": "board"}))
    with world.run(world.frontend) as run:
        blocker = ok(run.create())
    waiter = world.task(world.frontend, blockedByIssueIds=[blocker["id"]])
    for _ in range(3):
        clock.pass_deadline()
    ok(world.run(world.backend).move(subtask, "cancelled"))
    ok(world.run(world.frontend).move(blocker, "cancelled"))
    assert [world.waits_on(below), world.waits_on(waiter)] == ["board", "board"]


def test_an_agent_cannot_wake_itself_through_a_subtask(world):
    task, run = world.task(world.backend), world.run(world.backend)
    subtask = ok(run.delegate(task))
    ok(run.move(task, "blocked"))
    ok(run.move(subtask, "cancelled"))
    assert (world.status(task), world.wakes(world.backend)) == ("todo", [])
    run.end()
    assert world.wakes(world.backend) == ["work_remaining"]


def test_a_worker_cannot_approve_by_passing_its_work_to_a_report(world):
    world.configure(requireReview=True)
    task = world.task(world.cto)
    with world.run(world.cto) as run:
        ok(run.checkout(task))
        ok(run.assign(task, world.backend))
    world.finish(world.backend, task)
    assert world.waits_on(task) == world.ceo
    assert refused(world.run(world.cto).move(task, "done")) == (403, "not_reviewer")


@pytest.mark.parametrize("reviewer", ["cto", "backend"], ids=["itself", "its report"])
def test_naming_a_friendly_reviewer_before_taking_the_task_does_not_stick(world, reviewer):
    with world.run(world.cto) as run:
        task = ok(run.create(executionPolicy=reviewed_by(getattr(world, reviewer))))
        ok(run.assign(task, world.cto))
    world.finish(world.cto, task)
    assert world.waits_on(task) == world.ceo


def test_the_boards_review_policy_outlasts_any_handover(world):
    task = world.task(world.backend, executionPolicy=reviewed_by(world.cmo))
    run = world.run(world.cto)
    assert refused(run.edit(task, executionPolicy=None)) == (403, "policy_not_yours")
    ok(run.assign(task, world.cto))
    ok(run.checkout(task))
    assert refused(run.move(task, "done", executionPolicy=None)) == RESTRICTED
    assert ok(run.move(task, "done"))["status"] == "in_review"


def test_passing_a_task_down_does_not_lift_the_assignees_limits(world):
    task = world.task(world.cto, blockedByIssueIds=[world.task(world.cmo)["id"]])
    run = world.run(world.cto)
    ok(run.assign(task, world.backend))
    changes = {"blockedByIssueIds": [], "goalId": world.goal()["id"], "billingCode": "free"}
    for name, value in (changes | {"parentId": ok(run.create())["id"]}).items():
        assert refused(run.edit(task, **{name: value})) == RESTRICTED, name


def test_an_assignee_cannot_make_its_own_new_context(world):
    task = world.blocked(world.backend)
    run = world.run(world.backend)
    ok(run.edit(task, title="A fresh start", assigneeAgentId="backend"))
    ok(run.edit(task, blockedByIssueIds=[ok(run.create())["id"]]))
    ok(run.edit(task, blockedByIssueIds=[]))
    for reply in (run.say(task, "@backend wake up"), run.move(task, "blocked"), run.checkout(task)):
        assert refused(reply) == (409, "no_new_context")
    assert refused(run.move(task, "todo")) == RESTRICTED


def test_comments_and_edits_do_not_extend_a_deadline(world, clock):
    task = world.blocked(world.backend, "@frontend do you have the password?")
    clock.advance(1500)
    with world.run(world.frontend) as run:
        ok(run.say(task, "No."))
    with world.run(world.backend) as run:
        ok(run.say(task, "Still stuck, then."))
    with world.run(world.cto) as run:
        ok(run.edit(task, priority="low"))
    clock.pass_deadline(301)
    assert world.waits_on(task) == world.ceo


def test_a_receiver_cannot_drop_cross_team_work(world):
    task = delegated(world, world.backend, world.designer)
    run = world.run(world.designer)
    assert refused(run.edit(task, parentId=ok(run.create())["id"])) == RESTRICTED  # to cancel that parent
    assert refused(run.edit(task, assigneeAgentId=None, status="blocked", comment="No.")) == (403, "cannot_assign")
    assert refused(run.assign(task, world.cmo, status="cancelled")) == (403, "cross_team_cancel")
    ok(run.release(task))
    assert run.move(task, "cancelled").status_code == 403
    assert world.waits_on(task) == world.cmo


def test_waiting_on_a_backlog_task_of_ones_own_does_not_park_a_task(world, clock):
    task = world.task(world.backend)
    with world.run(world.backend) as run:
        ok(run.edit(task, blockedByIssueIds=[ok(run.create())["id"]]))
    clock.advance(1500)
    with world.run(world.backend) as run:
        ok(run.edit(task, blockedByIssueIds=[ok(run.create())["id"]]))
    clock.pass_deadline(301)
    assert world.waits_on(task) == world.cto


def test_links_and_mentions_do_not_open_a_hidden_task(world):
    parent = world.task(world.cto)
    mine, sibling = (ok(world.board.delegate(parent, agent)) for agent in (world.backend, world.frontend))
    run = world.run(world.backend)
    ok(run.say(parent, "@backend so that I may read its subtasks"))
    ok(run.create(blockedByIssueIds=[parent["id"]]))
    for reply in (run.edit(mine, blockedByIssueIds=[sibling["id"]]), run.delegate(sibling), run.read(sibling)):
        assert refused(reply) == (403, "not_visible")


def test_leaving_out_the_parent_does_not_restart_delegation_depth(world):
    world.configure(maxDelegationDepth=1)
    task = delegated(world, world.cto, world.backend)
    run = world.run(world.backend)
    assert refused(run.create(world.backend)) == (422, "delegation_too_deep")
    ok(run.checkout(task))
    ok(run.move(task, "done"))
    assert refused(run.create(world.backend)) == (422, "delegation_too_deep")


def test_a_stopped_task_cannot_be_restarted_from_below(world):
    world.configure(maxReturns=1)
    task, run = world.task(world.backend), world.run(world.backend)
    ok(run.checkout(task))
    ok(run.move(task, "todo"))
    ok(run.move(ok(run.delegate(task)), "cancelled"))
    manager = world.run(world.cto)
    ok(manager.say(task, "Carry on."))
    for reply in (run.release(task), run.assign(task, world.cto), manager.move(task, "todo")):
        assert refused(reply) == (409, "escalated")
    assert (refused(run.checkout(task)), world.waits_on(task)) == ((409, "no_new_context"), world.ceo)
