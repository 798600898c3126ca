"""Events for webhooks. Each goes into the outbox in the transaction of its cause, if anyone has asked for its type."""

import uuid
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.utils import timezone

from agents.actor import Actor
from agents.models import Notice
from agents.services.activity import describe_changes
from paperclip.lib.db.fields import new_id
from paperclip.lib.rest.serializers import timestamp
from paperclip.lib.text import camel, excerpt
from tasks.models import Comment, Status, Task

CREATED, ASSIGNED, UPDATED = "issue.created", "issue.assigned", "issue.updated"
COMMENTED, ESCALATED = "issue.commented", "issue.escalated"
EVENT_TYPES = {
    CREATED: "Created",
    ASSIGNED: "Assigned",
    UPDATED: "Edited",
    COMMENTED: "Commented on",
    ESCALATED: "Escalated",
    **{f"issue.status.{status.value}": f"Moved to “{status.label}”" for status in Status},
}
OWNER_FIELDS = ("assignee_agent_id", "assignee_user_id", "offered_to_ids")
EDITED_FIELDS = ("title", "priority", "goal_id", "project_id", "parent_id", "billing_code", "label_ids")
DESCRIPTION_LENGTH = 2000


def queue_change_events(task: Task, actor: Actor, comment: Comment | None = None) -> None:
    """Call it before saving: it reads what differs from the stored task."""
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
    if edits := describe_changes(task, EDITED_FIELDS, hidden=["description"]):
        yield UPDATED, edits
    if owners := describe_changes(task, OWNER_FIELDS):
        yield ASSIGNED, on_the_wire(owners)
    if moved := describe_changes(task, ["status"]):
        yield f"issue.status.{task.status}", moved
    if task.is_escalated and task.waiting_since != task.stored("waiting_since"):
        yield ESCALATED, {}


def on_the_wire(owners: dict[str, Any]) -> dict[str, Any]:
    """With the API's name for an offer, and a person's id as text."""
    if person := owners.get("assigneeUserId"):
        owners["assigneeUserId"] = {end: user_id and str(user_id) for end, user_id in person.items()}
    return {"offeredToAgentIds" if name == "offeredToIds" else name: change for name, change in owners.items()}


def queue_event(
    kind: str, task: Task, actor: Actor, comment: Comment | None = None, changes: dict[str, Any] | None = None
) -> None:
    if kind in task.company.webhook_events:
        event = envelope(kind, task.company_id, actor) | {
            "issue": snapshot(task),
            "changes": changes or {},
            "comment": {"id": comment.id, "body": comment.body} if comment else None,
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


def snapshot(task: Task) -> dict[str, Any]:
    waiting_on = {"type": task.waiting_on, "reason": task.waiting_reason, "agentId": task.waiting_agent_id}
    return {
        **{camel(name): getattr(task, name) for name in ("id", "identifier", "status", *EDITED_FIELDS)},
        "url": settings.PUBLIC_URL + task.get_absolute_url(),
        "description": excerpt(task.description, DESCRIPTION_LENGTH) or None,
        "billingCode": task.billing_code or None,
        "assigneeAgentId": task.assignee_agent_id,
        "assigneeUserId": task.assignee_user_id and str(task.assignee_user_id),
        "offeredToAgentIds": task.offered_to_ids,
        "blockedReason": task.blocked_reason or None,
        "waitingOn": waiting_on if task.waiting_on else None,
    }
