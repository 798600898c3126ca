"""Real processes are killed under load, and then the books are audited. `make test-faults` prints the timings."""

import os
import time

import psycopg
import pytest
import redis

from agents.models import Run
from tests.end_to_end.company import Company, eventually
from tests.faults.audit import audit
from tests.faults.drill import drilling
from tests.faults.sites import frozen, one_machine, several_machines

pytestmark = pytest.mark.faults

PAST_THE_LEASE = Run.LEASE.total_seconds() + 5
# Time enough for three failed runs in a row and their back-offs, which would stop an agent.
LONG_OUTAGE = 18


def freeze_inside_a_transaction(site):
    """At the worst moment: with an agent's row locked, and next in line for the lock that every admission takes."""
    waiting = "SELECT pid FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
    lingering = "SELECT query FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE xact_start < now() - interval '15s'"
    worker = site.find("worker")
    with psycopg.connect(site.database_url) as database:
        database.execute("SELECT pg_advisory_xact_lock(hashtextextended('live runs', 0))")
        eventually(lambda: site.query(waiting, database.info.backend_pid))
        with frozen(worker):
            database.commit()
            time.sleep(PAST_THE_LEASE)
            assert site.query(lingering) == []


def kill_redis(site):
    with redis.Redis.from_url(site.redis_url) as broker:
        broker.set("canary", 1)
        site.kill("redis", down_for=5)
        eventually(site.answers)
        assert not broker.exists("canary")


def survive(drill, faults, task_count, capsys):
    try:
        for index, (name, strike) in enumerate(faults.items()):
            drill.round(name, strike, len(range(index, task_count, len(faults))))
    finally:
        with capsys.disabled():
            print(drill.report())
    assert len(drill.created) == task_count
    assert audit(drill) == {}


def test_one_machine_survives_every_fault(tmp_path, capsys):
    with one_machine(tmp_path) as site, drilling(site, tmp_path, 20) as drill:
        faults = {
            "Agent killed": drill.kill_agent,
            "Worker killed": lambda _: site.kill("worker"),
            "Beat killed": lambda _: site.kill("beat"),
            "Web server killed": lambda _: site.kill("web", down_for=LONG_OUTAGE),
            "Redis killed and emptied": lambda _: kill_redis(site),
            "PostgreSQL killed": lambda _: site.kill("postgres", down_for=LONG_OUTAGE),
            "Worker frozen past its lease": lambda _: freeze_inside_a_transaction(site),
            "`paperclip up` killed": lambda _: site.kill_up(),
        }
        survive(drill, faults, 500, capsys)

        interrupted = {row.fault for row in drill.recoveries if row.held_work is not None}
        assert interrupted >= faults.keys() - {"Beat killed", "Redis killed and emptied"}


def test_several_machines_survive_every_fault(tmp_path, capsys):
    # The first agent with long tasks may run anywhere, and the second is pinned.
    with several_machines(tmp_path) as site, drilling(site, tmp_path, 8, {1: "repo", 5: "repo"}) as drill:

        def freeze_while_others_take_over(held):
            holder = "SELECT checkout_run_id::text FROM tasks_task WHERE id = %s"
            with frozen(site.find("worker", drill.machine_of(held[0]["run"]))):
                time.sleep(PAST_THE_LEASE)
                eventually(lambda: site.query(holder, held[0]["task"])[0][0] not in (None, held[0]["run"]))

        faults = {
            "Agent killed": drill.kill_agent,
            "The pinned agents' worker killed": lambda _: site.kill("worker", "worker-3"),
            "One beat killed": lambda _: site.kill("beat", "beat-1", down_for=2),
            "One web server killed": lambda _: site.kill("web", "web-1", down_for=5),
            "Redis killed and emptied": lambda _: kill_redis(site),
            "PostgreSQL killed": lambda _: site.kill("postgres"),
            "One worker frozen past its lease": freeze_while_others_take_over,
        }
        survive(drill, faults, 140, capsys)

        starts = [entry for entry in drill.journal() if entry["kind"] == "start"]
        assert {entry["machine"] for entry in starts if entry["agent"]["workerQueue"]} == {"worker-3"}
        finished = {entry["run"] for entry in drill.journal() if entry["kind"] == "done"}
        finished &= {run_id for (run_id,) in site.query("SELECT id::text FROM agents_run WHERE status = 'succeeded'")}
        runs = {entry["machine"]: entry["run"] for entry in starts if entry["run"] in finished}
        assert runs.keys() == {"worker-1", "worker-2", "worker-3"}
        for web in site.webs:
            with web.client() as client:
                company = Company(client, {"id": drill.company.id})
                for machine, run_id in runs.items():
                    assert company.output({"id": run_id}) == f"Run {run_id} on {machine}\n"


def test_the_audit_fails_without_the_lock_and_the_fencing(tmp_path, pytestconfig):
    sabotage = {
        "DJANGO_SETTINGS_MODULE": "tests.faults.sabotage",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(pytestconfig.rootpath), os.environ.get("PYTHONPATH")])),
    }
    with one_machine(tmp_path, **sabotage) as site, drilling(site, tmp_path, 4) as drill:
        with drill.long_tasks_held() as held:
            pass
        drill.wait_until_finished()
        assert audit(drill) == {}

        drill.write_late(held)
        assert audit(drill).keys() == {"written after its run ended"}

        def contest():
            drill.feed(1, offer_every=1)
            drill.wait_until_finished()
            return audit(drill)

        eventually(contest, lambda breaches: "held by two runs" in breaches)
