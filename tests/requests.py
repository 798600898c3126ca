"""Approvals, questions, routines and materials, made as agents and the Board make them."""

from django.core.files.base import ContentFile

from paperclip.approvals.models import Approval, Question
from paperclip.routines.models import Routine
from tasks.models import Task
from tasks.services.attachments import attach_file
from tests.world import id_of, ok

OPTIONS = [{"id": "a", "label": "Postgres", "description": "What we run today."}, {"id": "b", "label": "SQLite"}]
PAYLOADS = {
    "request_confirmation": {
        "prompt": "Deploy now?",
        "detailsMarkdown": "All **tests** pass.",
        "acceptLabel": "Deploy",
    },
    "request_checkbox_confirmation": {"prompt": "Support which?", "options": OPTIONS, "minSelected": 1},
    "ask_user_questions": {
        "questions": [
            {"id": "db", "prompt": "Which database?", "selectionMode": "single", "required": True, "options": OPTIONS},
            {"id": "also", "prompt": "Also test on?", "selectionMode": "multi", "options": OPTIONS},
        ]
    },
    "suggest_tasks": {
        "tasks": [
            {"clientKey": "a", "title": "Write the migration", "description": "In two steps.", "priority": "high"},
            {"clientKey": "b", "title": "Announce it"},
        ]
    },
}
REQUEST = {"title": "Buy the domain", "summary": "It is **free** today.", "risks": ["Renewal"], "cost": {"perYear": 12}}


def reloaded(row):
    return type(row).objects.get(id=row.id)


def ask(world, *kinds):
    """On one new task. Returns the last question."""
    task = world.task(world.backend)
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        for kind in kinds or ["request_confirmation"]:
            asked = ok(run.post(f"/issues/{task['id']}/interactions", kind=kind, payload=PAYLOADS[kind]))
    return Question.objects.get(id=asked["id"])


def request_approval(world, **payload):
    task = world.task(world.frontend)
    with world.run(world.frontend) as run:
        ok(run.checkout(task))
        body = {"type": "request_board_approval", "payload": REQUEST | payload, "issueIds": [task["id"]]}
        return Approval.objects.get(id=ok(run.post("{C}/approvals", **body))["id"])


def add_routine(world, title="Weekly report", **body):
    made = ok(world.board.post("{C}/routines", title=title, assigneeAgentId=id_of(world.cmo), **body))
    ok(world.board.post(f"/routines/{made['id']}/triggers", kind="schedule", cronExpression="0 9 * * 1"))
    return Routine.objects.get(id=made["id"])


def put_document(world, task, text, key="plan"):
    path = f"/issues/{id_of(task)}/documents/{key}"
    base = world.board.get(path).json().get("latestRevisionId")
    return ok(world.board.call("put", path, {"title": "The plan", "body": text, "baseRevisionId": base}))


def add_materials(world, task, name):
    task = Task.objects.get(id=id_of(task))
    put_document(world, task, f"## Steps\n\n1. {name}")
    attach_file(actor=world.actor, task=task, file=ContentFile(b"It failed.", f"{name}.txt"))
    product = {"type": "pull_request", "provider": "github", "title": name, "url": "https://example.com/pull/1"}
    ok(world.board.post(f"/issues/{task.id}/work-products", **product))
    label = ok(world.board.post("{C}/labels", name=name, color="#d98e04"))
    ok(world.board.edit(task, labelIds=[*map(str, task.label_ids), label["id"]]))
