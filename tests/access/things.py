"""One of everything that an address can name, and a valid request for each endpoint."""

import re
import uuid
from contextlib import contextmanager

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

import paperclip.urls  # noqa: F401  (registers the endpoints)
from agents.api.routing import api
from paperclip.lib.rest.serializers import shared_serializer
from paperclip.notifications.models import Delivery
from paperclip.notifications.outbox import fan_out
from paperclip.skills.models import Skill
from tests.world import ok

PLANTED = "planted"
ENDPOINTS = [(route, endpoint) for route, endpoints in api.routes.items() for endpoint in endpoints]
PARAMETER = re.compile(r"([\w-]+)/<[^>]+>")
# These contact what the row names. No test here lets them succeed.
REACH_OUT = re.compile(r"/test$")
UNUSED_PORT = "127.0.0.1:9"


def things_of(world):
    """By the path segment that comes before each id. They are all the Board's or the backend engineer's."""
    board, run = world.board, world.run(world.backend)
    channel = ok(board.post("{C}/notification-channels", name=PLANTED, url=f"json://{UNUSED_PORT}/"))
    goal, project = world.goal(PLANTED), ok(board.post("{C}/projects", name=PLANTED))
    task = world.task(world.backend, title=PLANTED)
    ok(run.checkout(task))
    on_task = f"/issues/{task['id']}"
    routine = ok(board.post("{C}/routines", title=PLANTED, assigneeAgentId=str(world.backend.id)))
    hook = ok(board.post(f"/routines/{routine['id']}/triggers", kind="webhook"))
    upload = f"/api/companies/{world.company.id}{on_task}/attachments"
    made = {
        "goals": goal,
        "projects": project,
        "issues": task,
        "routines": routine,
        "routine-triggers": hook["trigger"],
        "notification-channels": channel,
        "comments": ok(run.say(task, PLANTED)),
        "keys": ok(board.post(f"/agents/{world.backend.id}/keys", name=PLANTED)),
        "board-api-keys": ok(board.post("/board-api-keys", name=PLANTED)),
        "labels": ok(board.post("{C}/labels", name=PLANTED)),
        "secrets": ok(board.post("{C}/secrets", name=PLANTED, value="a-long-enough-value")),
        "webhooks": ok(board.post("{C}/webhooks", name=PLANTED, url=f"http://{UNUSED_PORT}/")),
        "attachments": ok(run.client.post(upload, {"file": SimpleUploadedFile(f"{PLANTED}.txt", b"text")})),
        "approvals": ok(run.post("{C}/approvals", **BODIES["request_approval"], issueIds=[task["id"]])),
        "interactions": ok(run.post(f"{on_task}/interactions", **BODIES["ask_question"])),
    }
    document = ok(run.call("put", f"{on_task}/documents/plan", {"body": PLANTED}))
    fan_out()
    return {name: row["id"] for name, row in made.items()} | {
        "companies": str(world.company.id),
        "budget-incidents": str(world.company.id),
        "budgets": str(world.company.id),
        "agents": str(world.backend.id),
        "heartbeat-runs": str(run.run.id),
        "runs": str(run.run.id),
        "documents": "plan",
        "revisions": document["latestRevisionId"],
        "public": hook["secretMaterial"]["publicId"],
        "skills": str(Skill.objects.create(company=world.company, name=PLANTED, url_key=PLANTED).id),
        "notification-deliveries": str(Delivery.objects.filter(company=world.company).earliest("id").id),
    }


def missing(things):
    return {name: "plan" if name == "documents" else str(uuid.uuid4()) for name in things}


def address(route, things):
    """A route with a new kind of id is a KeyError until `things_of` makes one."""
    return PARAMETER.sub(lambda found: f"{found[1]}/{things[found[1]]}", route)


PACKAGE = {"source": {"type": "inline", "files": {"COMPANY.md": "---\nname: Imported\n---\n"}}}
BODIES = {
    "create_channel": {"url": f"json://{UNUSED_PORT}/"},
    "create_webhook": {"url": f"http://{UNUSED_PORT}/"},
    "resolve_budget_incident": {"action": "keep_paused"},
    "request_approval": {"type": "request_board_approval", "payload": {"title": PLANTED}},
    "ask_question": {"kind": "request_confirmation", "payload": {"prompt": PLANTED}},
    "respond_question": {"answers": []},
    "create_trigger": {"kind": "api"},
    "import_company": PACKAGE,
    "preview_import": PACKAGE,
}


def body_for(endpoint, things):
    """Valid, so that a request is judged on who sends it."""
    name = endpoint.handler.__name__
    by_id = {
        "link_approval": {"approvalId": things["approvals"]},
        "set_budget_policy": {"scopeType": "agent", "scopeId": things["agents"], "amount": 1},
    }
    if endpoint.body is None or endpoint.method == "patch":
        return {}
    required = [key for key, field in shared_serializer(endpoint.body).fields.items() if field.required]
    return BODIES.get(name) or by_id.get(name) or dict.fromkeys(required, "Some long enough text")


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def send(client, endpoint, path, body):
    """The reply, with whatever it changed undone."""
    with undone():
        if endpoint.parser and "file" in body:
            return client.post(f"/api/{path}", {"file": SimpleUploadedFile("a.txt", b"text")})
        if endpoint.method == "get":
            reply = client.get(f"/api/{path}")
            return reply if not reply.streaming else (reply.getvalue(), reply)[1]
        return getattr(client, endpoint.method)(f"/api/{path}", body, content_type="application/json")
