"""Each task that a release left waiting moves on under the present code."""

import pytest

from tests.upgrade.office import Caller
from tests.upgrade.waits import WITH_BOARD, WORK
from tests.world import refused

pytestmark = pytest.mark.upgrade


def finish(office, name, action):
    """The agent of that name finds its task under `action`, and completes it."""
    assert office.inbox(name)[name] == action
    with office.run(name) as run:
        run.take(name)
        run.move(name, "done")
    assert office.state(name) == ("done",)


@pytest.mark.parametrize(
    ("name", "action"), [("todo", "start"), ("offered", "start"), ("started", "continue"), ("answered", "resume")]
)
def test_ready_work_is_taken_up(office, name, action):
    finish(office, name, action)


def test_the_backlog_is_assigned(office):
    office.patch(office.path("backlog"), assigneeAgentId=office.hire("backlog")["id"])
    finish(office, "backlog", "start")


@pytest.mark.parametrize(("first", "waiting"), [("blocker", "behind-blocker"), ("subtask", "parent")])
def test_closing_a_task_frees_the_one_that_waits(office, first, waiting):
    assert office.inbox(waiting) == {}
    finish(office, first, "start")
    finish(office, waiting, "start")


def test_the_manager_answers(office):
    assert (office.inbox("with-manager"), office.inbox("manager")) == ({}, {"with-manager": "unblock"})
    with office.run("manager") as run:
        run.say("with-manager", "Use the other key.")
    finish(office, "with-manager", "resume")


@pytest.mark.parametrize("name", ["with-board", "worded-as-request"])
def test_the_board_answers(office, name):
    assert office.inbox(name) == {}
    office.post(f"{office.path(name)}/comments", body="Use the other key.")
    finish(office, name, "resume")


def test_the_reviewer_approves(office):
    assert office.inbox("reviewer") == {"in-review": "review"}
    with office.run("reviewer") as run:
        run.move("in-review", "done")
    assert office.state("in-review") == ("done",)


def test_the_agent_of_a_stalled_task_comes_back(office):
    office.post("/agents/stalled/resume")
    finish(office, "stalled", "start")


@pytest.mark.parametrize(("name", "requests"), [("approval", "approvals"), ("question", "interactions")])
def test_a_decision_hands_the_task_back(office, name, requests):
    assert office.inbox(name) == {}
    [request] = office.get(path := f"{office.path(name)}/{requests}")
    office.post(f"/approvals/{request['id']}/approve" if name == "approval" else f"{path}/{request['id']}/accept")
    finish(office, name, "resume")


def test_withdrawing_a_question_hands_the_task_back(office):
    name = "to-withdraw"
    [question] = office.get(path := f"{office.path(name)}/interactions")
    office.task("A reason to run", name)
    assert name not in office.inbox(name)
    with office.run(name) as run:
        run.post(f"{path}/{question['id']}/withdraw")
    assert office.inbox(name)[name] == "resume"


def test_a_live_run_carries_on(office):
    live = office.get("/agents/live")
    [left_open] = [run for run in office.get("{C}/live-runs") if run["agentId"] == live["id"]]
    run = Caller(office, "live", left_open["id"])
    run.say("blocked-in-live-run", "The run that blocked a task may add to what it said.")
    run.move("held-in-live-run", "done")
    run.finish()
    # The run had commented on the news without a checkout, which uses it up.
    assert (office.state("news-read-in-live-run"), office.inbox("live")) == (WITH_BOARD, {})

    office.task("Another reason to run", "live")
    with office.run("live") as later:
        again = later.send("POST", f"{office.path('blocked-in-live-run')}/comments", {"body": "Still blocked."})
    assert refused(again) == (409, "no_new_context")


def test_a_closed_task_is_reopened(office):
    office.patch(office.path("done"), status="todo", comment="Once more.")
    assert office.state("done") == WORK
