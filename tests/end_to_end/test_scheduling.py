import base64
import json
from collections import Counter

import redis
from django.conf import settings

from paperclip.celery import app
from paperclip.lib.queues import COMMON_QUEUE
from tests.end_to_end.company import eventually, moment, python

# It keeps a record of its own, so that work done twice would show even if the server missed it.
DILIGENT = python("""
    class Diligent(Agent):
        def work(self, task, context):
            with open("worked", "a") as record:
                record.write(f"{task['id']} {os.environ['PAPERCLIP_RUN_ID']}\\n")
            finish(task, f"Finished {task['identifier']}.")

    Diligent().heartbeat()
""")


def test_five_agents_drain_twenty_tasks_and_each_is_worked_once(company):
    agents = [company.hire(DILIGENT, name=f"Agent {number}") for number in range(5)]
    company.patch("{C}", status="paused")
    tasks = [company.task(offeredToAgentIds=[agent["id"] for agent in agents]) for _ in range(10)]
    tasks += [company.task(agent) for agent in agents * 2]
    company.patch("{C}", status="active")

    eventually(lambda: company.get("{C}/issues?status=done"), lambda done: len(done) == 20)
    eventually(lambda: company.get("{C}/live-runs"), lambda live: not live)

    worked = [line.split() for line in (company.workspace / "worked").read_text().splitlines()]
    assert Counter(task_id for task_id, _ in worked) == {task["id"]: 1 for task in tasks}
    runs = {run["id"]: run for run in company.runs()}
    assert {(run["status"], run["silent"]) for run in runs.values()} == {("succeeded", False)}
    for task in tasks:
        run, (start, end) = runs[dict(worked)[task["id"]]], company.moves(task)
        assert (start["fromStatus"], start["toStatus"], end["toStatus"]) == ("todo", "in_progress", "done")
        assert {(move["runId"], move["agentId"]) for move in (start, end)} == {(run["id"], run["agentId"])}
        assert run["startedAt"] <= start["createdAt"] <= end["createdAt"] <= run["finishedAt"]
        assert start["details"]["comment"] == f"Checked out by {start['actorName']}."
        assert end["details"]["comment"] == f"Finished {task['identifier']}."
        assert [said["id"] for said in company.comments(task)] == [end["details"]["commentId"]]


def test_a_five_second_timer_fires_every_five_seconds(company):
    agent = company.hire({"command": "true"}, heartbeat={"intervalSec": 5, "proactive": True})
    first_due = moment(agent["nextTimerAt"])
    assert abs(first_due - moment(agent["createdAt"]) - 5) < 1

    runs = company.wait_for_runs(3)

    # Both times are the server's records, so it does not matter how late this test looks.
    delays = [moment(run["startedAt"]) - (first_due + 5 * number) for number, run in enumerate(runs)]
    assert all(-0.001 <= delay < 1 for delay in delays), delays
    assert {(run["invocationSource"], run["status"]) for run in runs} == {("timer", "succeeded")}


def test_an_idle_agent_launches_nothing_and_its_skips_are_counted(company):
    agent = company.hire({"command": "touch", "args": ["launched"]}, heartbeat={"intervalSec": 1})
    launched = company.workspace / "launched"

    eventually(lambda: company.get(f"/agents/{agent['id']}")["skippedWakes"], lambda skips: skips >= 3)
    assert company.runs() == []
    assert not launched.exists()

    company.task(agent)
    eventually(launched.exists)


def queued_arguments(broker):
    messages = map(json.loads, broker.lrange(COMMON_QUEUE, 0, -1))
    return [json.loads(base64.b64decode(message["body"]))[0] for message in messages]


def test_emptying_redis_loses_no_wake(paperclip, company):
    agent, worker = company.hire(), paperclip.find("roles.worker")
    with redis.Redis.from_url(worker.environ()["REDIS_URL"]) as broker:
        worker.suspend()
        try:
            eventually(lambda: broker.llen(COMMON_QUEUE))  # the worker's last read is over
            task = company.task(agent)
            assert [agent["id"]] in queued_arguments(broker)
            broker.flushall()
        finally:
            worker.resume()

    company.wait_for_status(task, "done")
    assert [run["contextSnapshot"]["wakeReason"] for run in company.runs()] == ["issue_assigned"]


def test_every_beat_entry_is_a_registered_job():
    app.loader.import_default_modules()
    scheduled = {entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()}
    assert "heartbeats.tick" in scheduled
    assert scheduled <= app.tasks.keys()
