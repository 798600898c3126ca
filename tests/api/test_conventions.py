import unicodedata

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.test import Client
from rest_framework.test import APIRequestFactory

from agents.api.routing import Endpoint
from paperclip.heartbeats import jobs, scheduler
from paperclip.lib.rest.routing import Router, view_for
from tasks.models import Task
from tests.world import ok, refused


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"[]", 400),
        (b"null", 400),
        (b'{"title": "\xff"}', 400),
        (b'{"title": "a\\u0000b"}', 400),
        (b'{"title": "\\ud800"}', 400),
        (b'{"title": ""}', 400),
        (b'{"title": {"a": 1}}', 400),
        (b'{"title": "' + b"x" * 501 + b'"}', 400),
        (b'{"title": "a", "description": "' + b"x" * 200_001 + b'"}', 400),
        (b'{"title": "a", "priority": "urgent"}', 400),
        (b'{"title": "a", "goalId": 1e999}', 400),
        (b'{"title": "a", "assigneeUserId": "99999999999999999999"}', 400),
        (b'{"title": "a", "executionPolicy": {"stages": [{"participants": [{"type": "agent"}]}]}}', 400),
        (b'{"title": "a", "x": ' + b"[" * 5000 + b"]" * 5000 + b"}", 400),
        (b'{"title": "a", "assigneeAgentId": "nobody"}', 422),
        (b'{"title": "a", "assigneeAgentId": "cto", "offeredToAgentIds": ["cmo"]}', 422),
        (b'{"title": "a", "hiddenAt": "2027-01-01T00:00:00Z"}', 422),
        (b'{"title": "a", "x": "' + b"x" * 2**21 + b'"}', 413),
    ],
    ids=lambda value: str(value)[:50],
)
def test_bad_input_gets_a_clear_error(world, body, status):
    reply = world.board.client.post(f"/api/companies/{world.company.id}/issues", body, content_type="application/json")
    assert (reply.status_code, set(reply.json())) == (status, {"error", "code", "details"})
    assert len(reply.content) < 2000
    assert not Task.objects.exists()


@pytest.mark.parametrize(
    "path", ["/issues/%00", "/agents/%00", "/projects/%ff", "/issues/NOPE-1", "/goals/1", "/nothing", "/companies/"]
)
def test_an_unknown_address_is_a_json_404(world, path):
    assert refused(world.board.get(path)) == (404, "not_found")


def test_a_prefix_in_place_of_a_companys_id_is_explained(world):
    assert "a company goes by its id" in world.board.get("/companies/ACME/issues").json()["error"]


def test_fields_that_we_do_not_model_are_ignored(world):
    ok(world.board.create(workMode="standard", requestDepth=0, allowDuplicate=False, labelIds=[]), 201)


def test_text_is_stored_as_nfc_and_times_have_milliseconds(world):
    task = world.task(title=unicodedata.normalize("NFD", "Lỗi đăng nhập"))
    assert task["title"] == world.read(task)["title"] == "Lỗi đăng nhập"
    assert (len(task["createdAt"]), task["createdAt"][-1]) == (24, "Z")


@pytest.mark.parametrize("place", ["Idempotency-Key", "idempotencyKey", "clientRequestId"])
def test_a_repeated_create_returns_the_first_result(world, place):
    def create(caller, key):
        in_header = place == "Idempotency-Key"
        body = {"title": "Once"} | ({} if in_header else {place: key})
        return caller.call("post", "{C}/issues", body, **({place: key} if in_header else {}))

    with world.run(world.cto) as run:
        first = ok(create(run, "a"), 201)
    again = ok(create(world.run(world.cto), "a"), 200)
    assert again == first | {"deduplicated": True, "deduplicationReason": "idempotency_key"}
    ok(create(world.board, "a"), 201)
    assert Task.objects.count() == 2


def test_a_minimal_reply(world):
    reply = world.board.call("patch", f"/issues/{world.task()['id']}", {"priority": "low"}, Prefer="return=minimal")
    assert set(ok(reply)) == {"id", "identifier", "updatedAt", "changes", "comment"}


def test_company_prefixes(world):
    names = ["Wire Co", "Wired", "Đà Nẵng", "株式会社"]
    assert [ok(world.board.post("/companies", name=n), 201)["issuePrefix"] for n in names] == [
        "WIR",
        "WIRA",
        "DAN",
        "XX",
    ]
    assert refused(world.board.post("/companies", name="Other", issuePrefix="ACME")) == (409, "prefix_taken")


def test_another_companys_ids_act_like_missing_ones(world, other_world):
    task, goal = other_world.task(other_world.cto), other_world.goal()
    run = other_world.run(other_world.cto).run
    paths = [f"/issues/{task['id']}", "/issues/GLX-1", f"/goals/{goal['id']}", f"/agents/{other_world.cto.id}"]
    paths += [f"/heartbeat-runs/{run.id}", f"/companies/{other_world.company.id}/issues"]
    bodies = [{"goalId": goal["id"]}, {"parentId": task["id"]}, {"blockedByIssueIds": [task["id"]]}]
    bodies += [{"assigneeAgentId": str(other_world.cto.id)}, {"assigneeUserId": str(other_world.user.id)}]
    for caller in (world.board, world.run(world.ceo)):
        assert {refused(caller.get(path)) for path in paths} == {(404, "not_found")}
        assert refused(caller.checkout(task)) == (404, "not_found")
        assert {refused(caller.create(**body)) for body in bodies} == {(422, "unknown_reference")}
    assert [company["name"] for company in ok(world.board.get("/companies"))] == ["Acme"]


def test_the_schema_is_valid_and_its_page_is_served(db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    schema = Client().get("/api/openapi.json").json()
    filters = {
        parameter["name"] for parameter in schema["paths"]["/api/companies/{company_id}/issues"]["get"]["parameters"]
    }
    assert {"status", "goalId", "priority", "limit"} <= filters
    assert Client().get("/api/docs").status_code == 200


def test_health_is_not_ok_without_a_tick(db):
    scheduler.broker().delete(scheduler.LAST_TICK_KEY)
    assert ok(Client().get("/api/health"))["status"] == "starting"
    jobs.tick()
    assert ok(Client().get("/api/health"))["status"] == "ok"


def test_a_public_endpoint_acts_as_nobody_and_opens_no_other():
    def read(call):
        call.actor.require_board("read this")

    router = Router(Endpoint)
    router.get("thing", public=True)(read)
    assert view_for(router.routes["thing"])(APIRequestFactory().get("/thing")).status_code == 401
    with pytest.raises(ImproperlyConfigured):
        router.post("thing")(read)
