from tests.world import ok, refused


def test_checkout_locks_the_task_to_the_run_and_can_be_repeated(world):
    task, other = world.task(world.backend), world.task(world.backend)
    run = world.run(world.backend)
    first = ok(run.checkout(task, agentId=str(world.backend.id), expectedStatuses=["todo"]))
    assert (first["status"], first["checkoutRunId"]) == ("in_progress", str(run.run.id))
    assert ok(run.checkout(task, expectedStatuses=["todo"]))["updatedAt"] == first["updatedAt"]
    ok(run.checkout(other))
    assert len(world.moves(task)) == 1


def test_each_task_that_cannot_be_taken_is_409_and_says_why(world):
    blocked = world.blocked(world.backend)
    held = world.task(world.frontend)
    ok(world.run(world.frontend).checkout(held))
    cases = {
        "already_taken": held,
        "not_yours": world.task(world.designer),
        "unassigned": world.task(),
        "not_ready": world.task(world.backend, status="backlog"),
        "waiting_on_tasks": world.task(world.backend, blockedByIssueIds=[held["id"]]),
        "no_new_context": blocked,
    }
    run = world.run(world.backend)
    for code, task in cases.items():
        reply = run.checkout(task)
        assert (*refused(reply), reply.json()["retry"]) == (409, code, False)
    assert refused(run.checkout(world.task(world.backend), expectedStatuses=["blocked"])) == (409, "unexpected_status")


def test_nobody_checks_out_for_another(world):
    task = world.task(world.backend)
    assert refused(world.run(world.cto).checkout(task, agentId=str(world.backend.id))) == (403, "not_you")
    assert refused(world.board.checkout(task, agentId=str(world.backend.id))) == (422, "agent_checks_out")


def test_the_first_checkout_of_an_offer_wins(world):
    task = world.task(offeredToAgentIds=["backend", "frontend"])
    for agent in (world.backend, world.frontend):
        assert (world.inbox(agent), world.wakes(agent)) == ([(task["id"], "start")], ["issue_assigned"])
    assert refused(world.run(world.designer).checkout(task)) == (409, "not_yours")
    assert ok(world.run(world.frontend).checkout(task))["assigneeAgentId"] == str(world.frontend.id)
    assert refused(world.run(world.backend).checkout(task)) == (409, "already_taken")
    assert world.inbox(world.backend) == []


def test_only_the_run_that_holds_a_task_finishes_it(world):
    task = world.task(world.backend)
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        ok(run.say(task, "Half way."))
    later = world.run(world.backend)
    assert refused(later.move(task, "done")) == (409, "not_holder")
    ok(later.checkout(task))
    ok(later.move(task, "done"))


def test_reassigning_a_held_task_frees_it_at_once(world):
    task = world.task(world.backend)
    run = world.run(world.backend)
    ok(run.checkout(task))
    moved = ok(world.board.edit(task, assigneeAgentId="frontend"))
    assert (moved["status"], moved["checkoutRunId"]) == ("todo", None)
    assert moved["changes"]["assigneeAgentId"] == {"from": str(world.backend.id), "to": str(world.frontend.id)}
    assert run.move(task, "done").status_code in (403, 422)
    assert (world.status(task), world.wakes(world.frontend)) == ("todo", ["issue_assigned"])


def test_release_goes_to_the_other_offers_then_the_manager_then_the_board(world):
    world.configure(maxReturns=10, maxReturnsBeforeBoard=10)
    task = world.task(offeredToAgentIds=["backend", "frontend"])
    for agent, heir in ((world.backend, world.frontend), (world.frontend, world.cto), (world.cto, world.ceo)):
        with world.run(agent) as run:
            ok(run.checkout(task))
            assert ok(run.release(task))["status"] == "todo"
        assert (world.inbox(agent), world.inbox(heir)) == ([], [(task["id"], "start")])
    released = ok(world.run(world.ceo).release(task))
    assert (released["status"], released["waitingOn"]["type"], released["assigneeAgentId"]) == (
        "blocked",
        "board",
        None,
    )
    assert world.notices() == ["blocked"]
    ok(world.board.assign(task, world.designer))
    assert world.inbox(world.designer) == [(task["id"], "resume")]


def test_release_needs_a_reason_and_ownership(world):
    task = world.task(world.backend)
    ok(world.board.say(task, "@frontend look"))
    assert refused(world.run(world.backend).release(task, "")) == (422, "comment_required")
    assert refused(world.run(world.frontend).release(task)) == (409, "not_yours")
