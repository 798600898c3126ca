from functools import partial

import pytest

from agents.models import Run, Wake
from agents.outcome import SHUTDOWN, SUCCESS, failure
from paperclip.heartbeats import scheduler
from paperclip.heartbeats.admission import Admitted, admit
from paperclip.heartbeats.settling import settle
from tasks.services.escalation import escalate_overdue
from tests.world import ok

ROUNDS = 10


@pytest.mark.parametrize("write", ["checkout", "done"])
def test_a_write_lands_before_its_runs_cancel_or_not_at_all(world, race, write):
    for _ in range(ROUNDS):
        task, run = world.task(world.backend), world.run(world.backend)
        if write == "done":
            ok(run.checkout(task))
        before = world.status(task)
        written, cancelled = race(
            partial(run.checkout, task) if write == "checkout" else partial(run.move, task, "done"),
            partial(world.board.post, f"/heartbeat-runs/{run.run.id}/cancel"),
        )
        assert ok(cancelled)["status"] == "cancelled"
        assert written.status_code in (200, 401, 409)
        after = world.read(task)
        assert after["status"] == (written.json()["status"] if written.status_code == 200 else before)
        assert after["checkoutRunId"] is None
        run.end()


def test_a_run_that_ends_in_three_ways_at_once_is_settled_once(world, race):
    world.configure(maxFailedRuns=100)
    task = world.task(world.backend)
    for number in range(1, ROUNDS + 1):
        run = world.run(world.backend)
        ok(run.checkout(task))
        cancel = partial(world.board.post, f"/heartbeat-runs/{run.run.id}/cancel")
        race(run.end, partial(run.end, failure("exit_code", "It crashed.")), cancel)
        assert (len(world.comments(task)), world.wakes(world.backend)) == (number, ["work_remaining"])


def test_concurrent_admissions_start_one_run(world, race):
    for number in range(1, ROUNDS + 1):
        task = world.task(world.backend)
        results = race(*[partial(admit, world.backend.id)] * 8)
        [admitted] = [result for result in results if isinstance(result, Admitted)]
        assert Run.objects.count() == number
        ok(world.board.move(task, "cancelled"))
        settle(admitted.run, SUCCESS)


def test_concurrent_admissions_respect_the_instances_cap(world, race, settings):
    settings.MAX_LIVE_RUNS = 2
    agents = [world.ceo, world.cto, world.cmo, world.backend, world.frontend, world.designer]
    for _ in range(ROUNDS):
        for agent in agents:
            world.task(agent)
        results = race(*[partial(admit, agent.id) for agent in agents])
        admitted = [result for result in results if isinstance(result, Admitted)]
        assert len(admitted) == 2
        for result in admitted:
            settle(result.run, SHUTDOWN)


def test_work_that_arrives_as_a_run_ends_is_not_lost(world, race):
    for _ in range(ROUNDS):
        run = world.run(world.backend)
        created, _ = race(partial(world.board.create, world.backend), run.end)
        with world.heartbeat(world.backend) as run:
            ok(run.checkout(ok(created)))
            ok(run.move(ok(created), "done"))


def test_concurrent_ticks_fire_each_timer_once(world, race, clock):
    busy = [world.backend, world.frontend, world.designer]
    for agent in busy:
        world.task(agent)
    for fired in range(1, ROUNDS + 1):
        world.forget_wakes()
        clock.advance(300)
        race(*[scheduler.fire_timers] * 4)
        assert sorted(Wake.objects.values_list("agent_id", flat=True)) == sorted(agent.id for agent in busy)
        assert [world.fresh(idle).skipped_wakes for idle in (world.ceo, world.cto, world.cmo)] == [fired] * 3


def test_concurrent_sweeps_escalate_one_level_and_tell_the_board_once(world, race, clock):
    tasks = [world.blocked(world.backend) for _ in range(5)]
    for owner in (world.ceo, "board"):
        clock.advance(1801)
        race(*[escalate_overdue] * 4)
        assert [world.waits_on(task) for task in tasks] == [owner] * 5
    assert world.notices() == ["blocked"] * 5
    clock.advance(86_401)
    race(*[escalate_overdue] * 4)
    assert world.notices()[5:] == ["reminder"]
