import hashlib
import hmac
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import time_machine
from django.db import connection
from django.test import Client

from paperclip.lib import signing
from paperclip.routines.firing import fire_due
from paperclip.routines.models import Routine, Trigger
from tasks.models import Task
from tests.world import ok, refused


def routine(world, caller=None, **body):
    body = {"title": "Report for {{date}}", "assigneeAgentId": str(world.backend.id), **body}
    return ok((caller or world.board).post("{C}/routines", **body), 201)


def trigger(world, made, **body):
    return ok(world.board.post(f"/routines/{made['id']}/triggers", **body), 201)


def statuses(world, made):
    return [firing["status"] for firing in reversed(ok(world.board.get(f"/routines/{made['id']}/runs")))]


@pytest.mark.parametrize("day", [(3, 28), (10, 31)], ids=["the hour is skipped", "the hour repeats"])
def test_it_fires_once_across_a_daylight_saving_change(world, day):
    with time_machine.travel(datetime(2027, *day, tzinfo=UTC).timestamp() - 3600) as clock:
        made = routine(world, concurrencyPolicy="always_enqueue")
        trigger(world, made, kind="schedule", cronExpression="30 2 * * *", timezone="Europe/Paris")
        for _ in range(20):
            clock.shift(900)
            fire_due()
    [task] = ok(world.board.get(f"{{C}}/issues?originKind=routine_execution&originId={made['id']}"))
    assert (task["title"], world.wakes(world.backend)) == (f"Report for 2027-{day[0]:02}-{day[1]}", ["issue_assigned"])


def test_two_beats_fire_once(live_world, clock):
    made = routine(live_world, concurrencyPolicy="always_enqueue")
    trigger(live_world, made, kind="schedule", cronExpression="0 9 1 1 *")
    clock.advance(366 * 86400)

    def tick(_):
        fire_due()
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(tick, range(6)))
    assert statuses(live_world, made) == ["issue_created"]


@pytest.mark.parametrize(
    ("concurrency", "catch_up", "expected"),
    [
        ("always_enqueue", "skip_missed", ["issue_created"]),
        ("always_enqueue", "enqueue_missed_with_cap", ["issue_created"] * 25),
        ("coalesce_if_active", "enqueue_missed_with_cap", ["issue_created"] + ["coalesced"] * 24),
        ("skip_if_active", "enqueue_missed_with_cap", ["issue_created"] + ["skipped"] * 24),
    ],
)
def test_policies_after_an_outage(world, clock, concurrency, catch_up, expected):
    made = routine(world, concurrencyPolicy=concurrency, catchUpPolicy=catch_up)
    trigger(world, made, kind="schedule", cronExpression="0 * * * *")
    clock.advance(100 * 3600)
    fire_due()
    fire_due()
    assert (statuses(world, made), Task.objects.count()) == (expected, expected.count("issue_created"))


def test_a_paused_routine_saves_nothing_up(world, clock):
    made = routine(world, status="paused", catchUpPolicy="enqueue_missed_with_cap")
    trigger(world, made, kind="schedule", cronExpression="0 0 1 * *")
    clock.advance(100 * 86400)
    fire_due()
    ok(world.board.patch(f"/routines/{made['id']}", status="active"))
    fire_due()
    assert statuses(world, made) == []


def test_a_schedule_that_cannot_make_its_task_tells_the_board_once(world, clock):
    parent = world.task()
    made = routine(world, parentIssueId=parent["id"])
    trigger(world, made, kind="schedule", cronExpression="* * * * *")
    ok(world.board.move(parent, "cancelled"))
    for _ in range(2):
        clock.advance(60)
        fire_due()
    assert (statuses(world, made), world.notices()) == (["failed"] * 2, ["routine_failed"])


def test_on_demand_with_variables_and_a_terminated_assignee(world):
    variables = [{"name": "city", "required": True}, {"name": "size", "defaultValue": "short"}]
    made = routine(world, title="{{size}} report on {{ city }} {{other}}", variables=variables)
    run = f"/routines/{made['id']}/run"
    assert refused(world.board.post(run)) == (422, "variable_required")
    ok(world.board.post("/agents/backend/terminate"))
    body = {"variables": {"city": "Huế {{size}}", "other": "x"}, "idempotencyKey": "k"}
    firing = ok(world.board.post(run, **body), 202)
    assert ok(world.board.post(run, **body)) == firing
    task = ok(world.board.get(f"/routines/{made['id']}"))["activeIssue"]
    assert (task["title"], task["assigneeAgentId"]) == ("short report on Huế {{size}} {{other}}", str(world.cto.id))


def sign(mode, secret, body):
    github = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {
        "bearer": {"Authorization": f"Bearer {secret}", "Idempotency-Key": "once"},
        "hmac_sha256": signing.signed_headers(secret, body),
        "github_hmac": {"X-Hub-Signature-256": github},
    }[mode]


@pytest.mark.parametrize("mode", ["bearer", "hmac_sha256", "github_hmac"])
def test_a_webhook_needs_its_secret_and_a_replay_makes_nothing(world, mode):
    made = routine(world, title="Fix {{build}}", variables=[{"name": "build"}], concurrencyPolicy="always_enqueue")
    hook = trigger(world, made, kind="webhook", signingMode=mode)
    url, secret, body = hook["secretMaterial"]["webhookUrl"], hook["secretMaterial"]["webhookSecret"], b'{"build": 7}'

    def call(headers):
        return Client().post(url, body, content_type="application/json", headers=headers)

    assert [call(headers).status_code for headers in ({}, sign(mode, "wrong", body))] == [401, 401]
    genuine = sign(mode, secret, body)
    assert ok(call(genuine), 202) == ok(call(genuine), 202)
    assert [task.title for task in Task.objects.all()] == ["Fix 7"]
    assert secret.encode() not in world.board.get(f"/routines/{made['id']}").content
    ok(world.board.post(f"/routine-triggers/{hook['trigger']['id']}/rotate-secret"))
    assert call(genuine).status_code == 401
    assert world.board.delete(f"/routine-triggers/{hook['trigger']['id']}").status_code == 204


def test_an_agent_only_proposes_routines(world):
    run = world.run(world.backend)
    assert refused(run.post("{C}/routines", title="x", assigneeAgentId=str(world.frontend.id))) == (403, "not_yours")
    made = routine(world, run)
    path = f"/routines/{made['id']}"
    assert (made["status"], ok(run.patch(path, status="active"))["status"]) == ("paused", "paused")
    assert refused(run.post(f"{path}/run")) == (409, "routine_inactive")
    assert refused(run.post(f"{path}/triggers", kind="webhook")) == (403, "board_only")
    ok(world.board.patch(path, status="active"))
    ok(run.post(f"{path}/run"), 202)
    ok(run.post(f"{path}/triggers", kind="schedule", cronExpression="* * * * *"))
    assert (ok(run.get(path))["status"], world.notices()[-1]) == ("paused", "routine")
    assert ok(world.run(world.designer).get("{C}/routines")) == []


def test_an_agent_cannot_quietly_take_a_trigger_away(world):
    made, run = routine(world), world.run(world.backend)
    hook = trigger(world, made, kind="webhook")["trigger"]
    schedule = trigger(world, made, kind="schedule", cronExpression="0 9 * * *")["trigger"]
    assert refused(run.delete(f"/routine-triggers/{hook['id']}")) == (403, "board_only")
    assert run.delete(f"/routine-triggers/{schedule['id']}").status_code == 204
    assert (ok(run.get(f"/routines/{made['id']}"))["status"], world.notices()) == ("paused", ["routine"])


def test_a_value_that_is_not_text_is_filled_in_as_json(world):
    made = routine(world, title="{{draft}} {{head}}", variables=[{"name": "draft"}, {"name": "head"}])
    ok(world.board.post(f"/routines/{made['id']}/run", payload={"draft": False, "head": {"é": None}}), 202)
    assert Task.objects.get().title == 'false {"é":null}'


def test_bad_schedules(world):
    path = f"/routines/{routine(world)['id']}/triggers"
    assert refused(world.board.post(path, kind="schedule")) == (422, "cron_required")
    assert "five fields" in world.board.post(path, kind="schedule", cronExpression="* * *").json()["error"]


def test_a_schedule_and_a_variable_without_a_value_exclude_each_other(world):
    city, refusal = {"name": "city", "required": True}, (422, "variable_required")
    path = f"/routines/{routine(world, variables=[city])['id']}"
    schedule = {"kind": "schedule", "cronExpression": "0 9 * * 1"}
    assert refused(world.board.post(f"{path}/triggers", **schedule)) == refusal
    ok(world.board.post(f"{path}/triggers", **schedule, enabled=False))
    switch = f"/routine-triggers/{Trigger.objects.get().id}"
    assert refused(world.board.patch(switch, enabled=True)) == refusal
    ok(world.board.patch(path, variables=[city | {"defaultValue": "Huế"}]))
    ok(world.board.patch(switch, enabled=True))
    assert refused(world.board.patch(path, variables=[city])) == refusal


def test_a_stored_routine_whose_schedule_can_only_fail_can_be_edited(world):
    made = routine(world)
    trigger(world, made, kind="schedule", cronExpression="0 9 * * 1")
    Routine.objects.update(variables=[{"name": "city", "required": True, "defaultValue": None}])
    ok(world.board.patch(f"/routines/{made['id']}", status="paused"))
    ok(world.board.patch(f"/routine-triggers/{Trigger.objects.get().id}", enabled=False))
