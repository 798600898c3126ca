"""Loading, locking and saving tasks. Saving tells whoever must act next, so no caller can forget to."""

import uuid

from django.db.models import QuerySet

from agents.activity import notify_board
from agents.actor import SYSTEM, Actor
from agents.db.compiled import compiled
from agents.db.locking import lock_company
from agents.directory import as_uuid
from agents.errors import NotFound
from agents.models import PauseReason
from agents.wakes import wake
from tasks.events import announce_changes
from tasks.models import Comment, Party, Status, Task, WaitReason
from tasks.permissions import require_reader, takers
from tasks.waiting import AWAITING_BOARD

NOTICE_TITLES: dict[str, str] = {
    WaitReason.BLOCKED: "Blocked",
    WaitReason.REVIEW: "Review needed",
    WaitReason.STALLED: "Stalled",
}
OWNER_WAKE_REASONS: dict[str, str] = {
    WaitReason.BLOCKED: "issue_escalated",
    WaitReason.REVIEW: "execution_review_requested",
    WaitReason.STALLED: "issue_stalled",
}


@compiled
def task_with_id(task_id: uuid.UUID) -> QuerySet[Task]:
    return Task.objects.filter(id=task_id).select_related("goal")


@compiled
def locked_task(task_id: uuid.UUID) -> QuerySet[Task]:
    return Task.objects.filter(id=task_id).select_related("company").select_for_update(no_key=True, of=("self",))


def task_id_of(actor: Actor, ref: str) -> uuid.UUID:
    """The id behind an id or an identifier such as acme-12."""
    task_id = as_uuid(ref)
    if task_id is None and ref.isascii() and ref.isprintable():
        named = actor.scope(Task.objects.filter(identifier=ref.upper()))
        task_id = named.values_list("id", flat=True).first()
    if task_id is None:
        raise NotFound("task")
    return task_id


def claim(actor: Actor, found: Task | None) -> Task:
    task = actor.claim(found, "task")
    if actor.agent and task.assignee_agent_id == actor.agent.id:
        task.assignee_agent = actor.agent  # spares a query
    return task


def read_task(actor: Actor, ref: str) -> Task:
    task = claim(actor, task_with_id.first(task_id_of(actor, ref)))
    require_reader(actor, task)
    return task


def lock_task(actor: Actor, task_id: uuid.UUID) -> Task:
    """The first task of an operation. Decide on this copy: any other may be stale."""
    return claim(actor, locked_task.first(task_id))


def lock_another(company_id: uuid.UUID, task_id: uuid.UUID) -> Task:
    lock_company(company_id)
    return lock_task(SYSTEM, task_id)


def save_task(task: Task, actor: Actor, comment: Comment | None = None, wake_reason: str = "") -> None:
    """`comment` is what the actor said with the change; it is news to the assignee."""
    comment_id = comment.id if comment else None
    if reason := assignee_wake_reason(task, commented=comment is not None):
        for agent in takers(task):
            wake(agent, wake_reason or reason, by=actor, task_id=task.id, comment_id=comment_id)
    if task.is_escalated and task.waiting_since != task.stored("waiting_since"):
        if task.waiting_agent:
            wake(task.waiting_agent, OWNER_WAKE_REASONS[task.waiting_reason], by=actor, task_id=task.id)
        elif is_news_to_board(task):
            why = task.blocked_reason or (comment.body if comment else "")
            notify_board(task, task.waiting_reason, f"{NOTICE_TITLES[task.waiting_reason]}: {task}", why)
    if actor.agent and task.assignee_user_id not in (None, task.stored("assignee_user_id")):
        notify_board(task, "assigned", f"{actor.name} assigned {task} to {task.assignee_user}")
    announce_changes(task, actor, comment)
    if task._state.adding:
        task.save(force_insert=True)
    else:
        task.save_changes()


def is_news_to_board(task: Task) -> bool:
    if task.blocked_reason == AWAITING_BOARD:
        return False  # the request has a notice of its own
    if task.waiting_reason == WaitReason.STALLED and any(
        one.pause_reason == PauseReason.IMPORT for one in takers(task)
    ):
        return False  # a whole imported company stalls at once, so the daily reminder speaks for all of it
    return bool(task.stored("waiting_on") != Party.BOARD or task.stored("waiting_reason") != task.waiting_reason)


def assignee_wake_reason(task: Task, *, commented: bool) -> str | None:
    if not task.ready:
        return None
    if task.checkout_run_id is None:
        if any(getattr(task, name) != task.stored(name) for name in ("assignee_agent_id", "offered_to_ids")):
            return "issue_assigned"
        if task.stored("status") == Status.IN_REVIEW:
            return "execution_changes_requested"
        if task.status != task.stored("status") or not (task.stored("ready") or commented):
            return "issue_status_changed"
    return "issue_commented" if commented else None
