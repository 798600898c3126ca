from datetime import UTC, datetime, timedelta

from agents.models import Agent, Run, Wake
from paperclip.heartbeats import scheduler
from paperclip.heartbeats.admission import admit, claim_queued
from tests.world import ok, refused


def test_idle_agents_launch_nothing_all_day(world, clock):
    world.blocked(world.ceo)
    runs = Run.objects.count()
    for _ in range(5):
        clock.advance(17_280)
        scheduler.fire_timers()
        assert [world.heartbeat(agent) for agent in Agent.objects.all()] == [None] * 6
    assert (Run.objects.count(), Wake.objects.count()) == (runs, 0)
    assert set(Agent.objects.values_list("skipped_wakes", "last_skip_reason")) == {(5, "empty_inbox")}


def test_timers_that_find_nothing_cost_the_same_few_queries_and_no_wake(world, clock, django_assert_num_queries):
    for n in range(30):
        world.hire(f"Idle {n}")
    clock.advance(300)
    with django_assert_num_queries(5):  # with two savepoint statements
        scheduler.fire_timers()
    assert not Wake.objects.exists()
    assert set(Agent.objects.values_list("skipped_wakes", flat=True)) == {1}


def test_a_timer_wakes_for_every_kind_of_work(world, clock):
    scout = world.hire("Scout")
    world.blocked(world.backend)
    ok(world.board.say(world.task(world.frontend), "@cmo what do you think?"))
    world.task(offeredToAgentIds=[str(world.designer.id), str(scout.id)])
    world.forget_wakes()
    clock.advance(300)
    scheduler.fire_timers()
    assert {wake.agent for wake in Wake.objects.all()} == {world.cto, world.frontend, world.cmo, world.designer, scout}


def test_a_tick_sends_each_queue_only_about_as_many_jobs_as_could_start(world, settings, monkeypatch):
    settings.MAX_LIVE_RUNS, sent = 2, []
    monkeypatch.setattr(scheduler, "SPARE_JOBS", 1)
    monkeypatch.setattr(scheduler, "request_heartbeat", lambda agent: sent.append(agent.worker_queue))
    for agent in [*Agent.objects.all(), world.hire("Pinned", worker_queue="gpu")]:
        world.task(agent)
    scheduler.dispatch_wakes()
    assert sorted(sent) == ["", "", "", "gpu"]


def test_a_proactive_agent_runs_on_its_timer_with_an_empty_inbox(world, clock):
    agent = world.hire("Scout", proactive=True)
    clock.advance(300)
    scheduler.fire_timers()
    assert world.heartbeat(agent).run.source == "timer"


def test_missed_ticks_become_one_wake_and_the_timer_keeps_its_phase(world, clock):
    world.task(world.backend)
    world.forget_wakes()
    due = world.fresh(world.backend).next_timer_at
    clock.advance(100 * 300 + 7)
    scheduler.fire_timers()
    scheduler.fire_timers()
    assert world.wakes(world.backend) == ["heartbeat_timer"]
    assert world.fresh(world.backend).next_timer_at == due + timedelta(seconds=100 * 300)


def test_cron_follows_local_time_across_daylight_saving():
    agent = Agent(cron="0 9 * * *", timezone="Europe/Paris")
    winter = agent.timer_after(datetime(2027, 3, 27, tzinfo=UTC))
    assert (winter.hour, agent.timer_after(winter).hour) == (8, 7)


def test_wakes_merge_and_one_that_arrives_mid_run_gives_one_follow_up(world):
    first, second = world.task(world.backend), world.task(world.backend)
    with world.heartbeat(world.backend) as run:
        assert (run.run.context["mergedWakes"], run.run.context["issueId"]) == (2, first["id"])
        for task in (first, second):
            ok(run.checkout(task))
            ok(run.move(task, "done"))
        late = world.task(world.backend)
        assert admit(world.backend.id).reason == "already_running"
    with world.heartbeat(world.backend) as run:
        ok(run.checkout(late))
        ok(run.move(late, "done"))
    assert world.heartbeat(world.backend) is None


def test_an_agents_own_action_never_wakes_it(world):
    run = world.run(world.backend)
    task = ok(run.create(world.backend))
    ok(run.say(task, "@backend note to self"))
    assert world.wakes(world.backend) == []


def test_a_wake_is_rolled_back_with_its_cause(world):
    task = world.task(world.backend)
    assert world.board.move(task, "done", "@designer", assigneeAgentId="frontend").status_code == 422
    assert (world.wakes(world.frontend), world.wakes(world.designer)) == ([], [])


def test_a_refused_wake_stays_pending(world, settings):
    settings.MAX_LIVE_RUNS = 1
    world.task(world.backend)
    busy = world.run(world.frontend)
    assert admit(world.backend.id).reason == "instance_full"
    busy.end()
    world.configure(status="paused")
    assert admit(world.backend.id).reason == "company_not_active"
    world.configure(status="active")
    ok(world.board.post("/agents/backend/pause"))
    assert admit(world.backend.id).reason == "agent_not_runnable"
    ok(world.board.post("/agents/backend/resume"))
    assert world.wakes(world.backend) == ["issue_assigned", "agent_resumed"]
    assert world.heartbeat(world.backend)


def test_pending_wakes_do_not_pile_up(world):
    for _ in range(5):
        world.task(world.backend)
    scheduler.merge_pending_wakes()
    assert world.wakes(world.backend) == ["issue_assigned"]


def test_with_wake_on_demand_off_only_the_timer_and_the_board_start_runs(world, clock):
    agent = world.hire("Batch", wake_on_demand=False)
    world.task(agent)
    assert world.heartbeat(agent) is None
    world.run(agent).end()
    clock.advance(299)
    assert world.heartbeat(agent) is None
    clock.advance(1)
    scheduler.fire_timers()
    assert world.heartbeat(agent)


def test_a_manual_wake_queues_one_run_that_one_worker_claims(world):
    task = world.task(world.frontend)
    run = ok(world.board.post("/agents/backend/wakeup", reason="check", payload={"issueId": task["id"]}), 202)
    assert (run["status"], run["invocationSource"], run["triggerDetail"]) == ("queued", "on_demand", "manual")
    assert (run["contextSnapshot"]["wakeReason"], run["contextSnapshot"]["issueId"]) == ("check", task["id"])
    assert ok(world.board.post("/agents/backend/heartbeat/invoke"), 202)["status"] == "skipped"
    assert claim_queued(run["id"]).token
    assert claim_queued(run["id"]) is None


def test_who_may_be_woken_and_by_whom(world):
    assert refused(world.run(world.ceo).post("/agents/backend/wakeup")) == (403, "not_you")
    ok(world.board.post("/agents/backend/pause"))
    assert refused(world.board.post("/agents/backend/wakeup")) == (409, "agent_not_runnable")
    assert world.wakes(world.backend) == []
