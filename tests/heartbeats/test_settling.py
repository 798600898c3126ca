import dataclasses
from datetime import timedelta

import pytest

from agents.models import Run, RunStatus
from agents.outcome import SHUTDOWN, SUCCESS, Outcome, failure
from paperclip.heartbeats import scheduler
from paperclip.heartbeats.admission import admit
from tests.world import Api, ok, refused

CRASH = failure("adapter_failed", "It exited with code 1.")


def lose_lease(world, run, clock):
    clock.advance(21)
    scheduler.recover_runs()


ENDINGS = {
    "succeeded": lambda world, run, clock: run.end(),
    "failed": lambda world, run, clock: run.end(CRASH),
    "timed_out": lambda world, run, clock: run.end(Outcome(RunStatus.TIMED_OUT, "timeout")),
    "interrupted": lambda world, run, clock: run.end(SHUTDOWN),
    "cancelled": lambda world, run, clock: ok(world.board.post(f"/heartbeat-runs/{run.run.id}/cancel")),
    "cancelled by a pause": lambda world, run, clock: ok(world.board.post("/agents/backend/pause")),
    "failed by its lease": lose_lease,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_ending_frees_the_tasks_and_ends_the_token(world, clock, ending):
    tasks = [world.task(world.backend), world.task(world.backend)]
    run = world.run(world.backend)
    for task in tasks:
        ok(run.checkout(task))
    ENDINGS[ending](world, run, clock)
    assert world.fresh(run.run).status == ending.split()[0]
    assert [world.read(task)["checkoutRunId"] for task in tasks] == [None, None]
    assert world.inbox(world.backend) == [(task["id"], "continue") for task in tasks]
    assert refused(run.move(tasks[0], "done")) == (401, "invalid_token")


def test_a_run_whose_lease_has_lapsed_cannot_write_even_before_the_sweep(world, clock):
    task, run = world.task(world.backend), world.run(world.backend)
    clock.advance(21)
    assert run.checkout(task).status_code == 401


def test_after_a_cancel_no_run_starts_until_the_process_is_gone(world):
    run = world.run(world.backend)
    ok(world.board.post(f"/heartbeat-runs/{run.run.id}/cancel"))
    world.task(world.backend)
    assert admit(world.backend.id).reason == "already_running"
    assert run.end().status == "cancelled"
    assert world.heartbeat(world.backend).run.context["lastRun"]["status"] == "cancelled"


def test_a_silent_run_is_reported_with_its_last_output(world):
    task, run = world.task(world.backend), world.run(world.backend)
    ok(run.checkout(task))
    assert run.end(dataclasses.replace(CRASH, stderr_excerpt="@cto\nOut of memory")).silent
    [comment] = world.comments(task)
    assert comment["authorType"] == "system"
    assert "It exited with code 1." in comment["body"]
    assert "    Out of memory" in comment["body"]
    assert world.wakes(world.cto) == []


def test_remaining_work_starts_at_once_after_progress(world):
    tasks = [world.task(world.backend), world.task(world.backend)]
    world.finish(world.backend, tasks[0])
    assert world.heartbeat(world.backend).run.context["wakeReason"] == "work_remaining"


def test_answering_one_block_of_many_is_progress(world):
    tasks = [world.blocked(world.backend), world.blocked(world.frontend)]
    with world.heartbeat(world.cto) as run:
        ok(run.say(tasks[0], "Try this."))
    assert world.heartbeat(world.cto)


def test_back_off_doubles_to_five_minutes_and_an_event_ends_it(world, clock):
    world.configure(maxIdleRuns=100)
    world.task(world.backend)
    run = world.heartbeat(world.backend)
    for seconds in (5, 10, 20, 40, 80, 160, 300, 300):
        run.end(CRASH)
        clock.advance(seconds - 2)
        assert admit(world.backend.id).reason == "backing_off"
        assert scheduler.waiting_agents(clock.now()) == []
        clock.advance(2)
        assert scheduler.waiting_agents(clock.now()) == [world.backend]
        run = world.heartbeat(world.backend)
    run.end(CRASH)
    world.task(world.backend)
    world.heartbeat(world.backend).end(CRASH)
    clock.advance(5)
    assert world.heartbeat(world.backend)


@pytest.mark.parametrize(("outcome", "says"), [(CRASH, None), (SUCCESS, None), (SUCCESS, "I will get to it.")])
def test_three_runs_that_achieve_nothing_stop_the_agent_once(world, outcome, says):
    task = world.task(world.backend)
    for ending in (outcome, SHUTDOWN, outcome, outcome):
        run = world.run(world.backend)
        if says:
            ok(run.say(task, says))
        run.end(ending)
    agent = ok(world.board.get("/agents/backend"))
    assert (agent["status"], world.notices()) == ("error", ["agent_error"])
    assert "3 runs in a row" in agent["statusNote"]
    ok(world.board.post("/agents/backend/resume"))
    world.heartbeat(world.backend).end(outcome)
    assert world.fresh(world.backend).status == "idle"


def test_lost_offers_and_empty_manual_runs_never_count(world):
    for _ in range(4):
        task = world.task(offeredToAgentIds=["backend", "frontend"])
        with world.run(world.backend) as loser:
            world.finish(world.frontend, task)
            assert loser.checkout(task).status_code == 409
        world.run(world.backend).end()
    assert world.fresh(world.backend).idle_runs == 0


def test_a_queued_run_that_no_worker_takes_is_given_up(world, clock):
    run = ok(world.board.post("/agents/backend/wakeup"))
    lose_lease(world, run, clock)
    assert ok(world.board.get(f"/heartbeat-runs/{run['id']}"))["errorCode"] == "never_started"
    assert world.fresh(world.backend).status == "idle"


class TestExternalAgents:
    @pytest.fixture
    def agent(self, world):
        return world.hire("Outside", world.cto, adapter_type="external")

    @pytest.fixture
    def key(self, world, agent):
        return Api(ok(world.board.post(f"/agents/{agent.id}/keys"), 201)["token"], world.company)

    def open(self, key):
        run = ok(key.post("/agents/me/heartbeats"), 201)
        return Api(key.token, key.company, **{"X-Paperclip-Run-Id": run["id"]}), run

    def test_it_is_never_launched_and_opens_its_own_run(self, world, agent, key):
        assert refused(key.post("/agents/me/heartbeats")) == (409, "empty_inbox")
        assert world.fresh(agent).skipped_wakes == 1
        task = world.task(agent)
        assert world.heartbeat(agent) is None
        assert refused(key.checkout(task)) == (401, "run_required")
        api, run = self.open(key)
        assert [item["id"] for item in run["inbox"]] == [task["id"]]
        assert refused(key.post("/agents/me/heartbeats")) == (409, "already_running")
        ok(api.checkout(task))
        finish = f"/heartbeat-runs/{run['id']}/finish"
        assert refused(api.post(finish)) == (422, "comment_required")
        ok(api.say(task, "Half done."))
        assert ok(api.post(finish, summary="Đã xong một nửa"))["status"] == "succeeded"
        assert refused(api.move(task, "done")) == (409, "run_ended")
        assert refused(api.post(finish)) == (409, "run_ended")
        assert "\\u0110\\u00e3 xong" in ok(world.board.get(f"/heartbeat-runs/{run['id']}/log"))["content"]
        events = ok(api.get(f"/heartbeat-runs/{run['id']}/events?afterSeq=1"))
        assert [event["eventType"] for event in events] == ["issue.checked_out", "issue.comment_added", "lifecycle"]

    def test_any_call_renews_its_lease(self, world, agent, key, clock):
        task = world.task(agent)
        api, run = self.open(key)
        for _ in range(3):
            clock.advance(14 * 60)
            scheduler.recover_runs()
            ok(api.get("/agents/me"))
        ok(api.checkout(task))
        clock.advance(15 * 60 + 1)
        scheduler.recover_runs()
        assert ok(key.get(f"/heartbeat-runs/{run['id']}"))["errorCode"] == "lease_lost"

    def test_calls_cannot_keep_it_open_for_ever(self, world, agent, key, clock, monkeypatch):
        monkeypatch.setattr(Run, "LONGEST_REMOTE", timedelta(minutes=30))
        task = world.task(agent)
        api, _ = self.open(key)
        statuses = []
        for _ in range(3):
            clock.advance(11 * 60)
            statuses.append(api.checkout(task).status_code)
        assert statuses == [200, 200, 409]

    def test_it_cannot_borrow_anothers_run(self, world, key):
        run = world.run(world.backend).run
        borrowed = Api(key.token, **{"X-Paperclip-Run-Id": str(run.id)})
        assert refused(borrowed.get("/agents/me")) == (422, "unknown_run")
        assert refused(key.post(f"/heartbeat-runs/{run.id}/finish")) == (403, "not_you")
        assert refused(key.get(f"/heartbeat-runs/{run.id}/log")) == (403, "not_visible")
