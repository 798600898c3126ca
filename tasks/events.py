"""Events for webhooks. If a webhook wants its type, an event enters the outbox in the transaction of its cause."""

import uuid
from collections.abc import Iterator
from typing import Any

from django.utils import timezone

from agents.actor import SYSTEM, Actor
from agents.models import Notice
from paperclip.lib.db.fields import new_id
from paperclip.lib.rest.serializers import render, timestamp
from tasks.models import ASSIGNMENT_FIELDS, Check, Comment, Status, Task
from tasks.serializers.changes import task_changes
from tasks.serializers.code_events import EventCheck, EventCode
from tasks.serializers.replies import EventTask

CREATED, ASSIGNED, UPDATED = "issue.created", "issue.assigned", "issue.updated"
COMMENTED, ESCALATED = "issue.commented", "issue.escalated"
CHECKED, LANDED = "issue.checked", "issue.landed"
EVENT_TYPES = {
    CREATED: "Created",
    ASSIGNED: "Assigned",
    UPDATED: "Edited",
    COMMENTED: "Commented on",
    ESCALATED: "Escalated",
    CHECKED: "Checked",
    LANDED: "Landed",
    **{f"issue.status.{status.value}": f"Moved to “{status.label}”" for status in Status},
}
EDITED_FIELDS = ("title", "description", "priority", "goal_id", "project_id", "parent_id", "billing_code", "label_ids")


def queue_change_events(task: Task, actor: Actor, comment: Comment | None = None) -> None:
    """Queue an event for each kind of change. Call this before saving, because it compares with the stored task."""
    if task._state.adding:
        queue_creation_events(task, actor)
    elif task.company.webhook_events:
        for kind, changes in events_of(task):
            queue_event(kind, task, actor, comment, changes)


def queue_creation_events(task: Task, actor: Actor) -> None:
    queue_event(CREATED, task, actor)
    if task.is_assigned_or_offered:
        queue_event(ASSIGNED, task, actor)


def events_of(task: Task) -> Iterator[tuple[str, dict[str, Any]]]:
    if edits := task_changes(task, EDITED_FIELDS):
        yield UPDATED, edits
    if owners := task_changes(task, ASSIGNMENT_FIELDS):
        yield ASSIGNED, owners
    if moved := task_changes(task, ["status"]):
        yield f"issue.status.{task.status}", moved
    if task.is_escalated and task.waiting_since != task.stored("waiting_since"):
        yield ESCALATED, {}


def queue_code_event(kind: str, task: Task, check: Check | None) -> None:
    if kind in task.company.webhook_events:
        queue_event(kind, task, SYSTEM, code=render(EventCode, task.branch, check=check and render(EventCheck, check)))


def queue_event(
    kind: str,
    task: Task,
    actor: Actor,
    comment: Comment | None = None,
    changes: dict[str, Any] | None = None,
    **more: Any,
) -> None:
    if kind in task.company.webhook_events:
        event = envelope(kind, task.company_id, actor) | {
            "issue": render(EventTask, task),
            "changes": changes or {},
            "comment": {"id": comment.id, "body": comment.body} if comment else None,
            **more,
        }
        title, path = f"{EVENT_TYPES[kind]}: {task}", task.get_absolute_url()
        Notice.objects.create(company_id=task.company_id, kind=kind, title=title, path=path, event=event)


def envelope(kind: str, company_id: uuid.UUID, actor: Actor) -> dict[str, Any]:
    party, party_id = ("agent", actor.agent_id) if actor.agent else ("user" if actor.user else "system", actor.user_id)
    return {
        "id": new_id(),
        "type": kind,
        "createdAt": timestamp(timezone.now()),
        "companyId": company_id,
        "actor": {"type": party, "id": party_id and str(party_id), "name": actor.name, "runId": actor.run_id},
    }
