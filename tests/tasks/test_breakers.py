import pytest

from agents.outcome import SHUTDOWN, SUCCESS, failure
from tests.world import ok, refused

CRASH = failure("adapter_failed", "It exited with code 1.")


def trips(world, task):
    return ok(world.board.get(f"/issues/{task['id']}/activity?action=issue.breaker_tripped"))


def hold_and_end(world, task, outcome, say=None):
    run = world.run(world.backend)
    ok(run.checkout(task))
    if say:
        ok(run.say(task, say))
    run.end(outcome)


@pytest.mark.parametrize(("outcome", "say"), [(CRASH, "Trying."), (SUCCESS, None)], ids=["failed", "silent"])
def test_three_bad_runs_in_a_row_on_one_task(world, outcome, say):
    task = world.task(world.backend)
    for ending in [(outcome, say)] * 2 + [(SUCCESS, "Progress.")] + [(outcome, say)] * 2 + [(SHUTDOWN, None)] * 3:
        hold_and_end(world, task, *ending)
    assert world.status(task) == "in_progress"
    hold_and_end(world, task, outcome, say)
    assert (world.status(task), world.waits_on(task), len(trips(world, task))) == ("blocked", world.cto, 1)
    assert "3 runs in a row" in world.read(task)["blockedReason"]
    assert world.fresh(world.backend).status == "idle"


def test_two_agents_cannot_mention_each_other_for_ever(world):
    task = world.task(world.backend)
    backend, frontend = world.run(world.backend), world.run(world.frontend)
    for _ in range(5):
        assert world.status(task) == "todo"
        ok(backend.say(task, "@frontend what do you think?"))
        ok(frontend.say(task, "@backend what do you think?"))
    assert (world.status(task), world.waits_on(task)) == ("blocked", world.cto)
    world.forget_wakes()
    for _ in range(11):
        ok(frontend.say(task, "@backend @designer hello?"))
    assert (world.wakes(world.backend), world.wakes(world.designer), len(trips(world, task))) == ([], [], 1)
    ok(world.run(world.cto).say(task, "Use the first design."))
    ok(frontend.say(task, "@designer hello?"))
    assert world.wakes(world.designer) == ["issue_comment_mentioned"]


def test_chatter_on_a_closed_task_is_stopped_too(world):
    task = world.finish(world.backend, world.task(world.backend))
    run = world.run(world.backend)
    for _ in range(12):
        ok(run.say(task, "@frontend thanks!"))
    assert (len(world.wakes(world.frontend)), world.notices(), world.status(task)) == (10, ["breaker"], "done")


def test_a_word_from_a_person_starts_the_count_again(world):
    task, run = world.task(world.backend), world.run(world.backend)
    for _ in range(3):
        for _ in range(9):
            ok(run.say(task, "@frontend again"))
        ok(world.board.say(task, "Carry on."))
    assert world.status(task) == "todo"


def test_a_task_that_keeps_being_blocked_starts_higher_and_ends_at_the_board(world):
    task, owners = world.task(world.backend), []
    while "board" not in owners:
        with world.run(world.backend) as run:
            ok(run.checkout(task))
            ok(run.move(task, "blocked"))
        owners.append(world.waits_on(task))
        with world.run(world.cto if owners[-1] == "board" else owners[-1]) as run:
            ok(run.say(task, "Try again."))
    assert owners == [world.cto] * 3 + [world.ceo] * 2 + ["board"]
    assert (world.inbox(world.backend), world.notices()) == ([], ["blocked"])
    assert refused(world.run(world.ceo).assign(task, world.frontend)) == (409, "escalated")
    ok(world.board.say(task, "Here is the password."))
    assert world.inbox(world.backend) == [(task["id"], "resume")]


def test_three_rounds_of_requested_changes(world):
    task = world.task(world.backend)
    for _ in range(3):
        world.finish(world.backend, task, "in_review")
        with world.run(world.cto) as run:
            ok(run.move(task, "todo", "Not yet."))
    assert (world.status(task), world.waits_on(task)) == ("blocked", world.ceo)


def test_many_runs_with_no_progress_go_to_the_board(world):
    world.configure(maxTaskRuns=4)
    task = world.task(world.backend)
    for _ in range(4):
        assert world.status(task) != "blocked"
        hold_and_end(world, task, SUCCESS, "Nearly there.")
    assert (world.status(task), world.waits_on(task)) == ("blocked", "board")


def test_delegation_depth_counts_from_the_task_that_the_run_holds(world):
    task = world.task(world.backend)
    for depth in range(1, 10):
        with world.run(world.backend) as run:
            ok(run.checkout(task))
            ok(run.move(task, "done"))
            reply = run.create(world.backend)
        if depth <= 8:
            task = ok(reply)
            assert task["requestDepth"] == depth
    assert refused(reply) == (422, "delegation_too_deep")


def test_one_run_creates_only_so_many_tasks(world):
    world.configure(maxTasksPerRun=3)
    with world.run(world.cto) as run:
        statuses = [refused(run.create(world.backend)) for _ in range(4)]
    assert statuses == [(201, None)] * 3 + [(422, "too_many_tasks")]
    ok(world.run(world.cto).create(world.backend))
