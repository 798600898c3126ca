"""Saves a task, and wakes or notifies whoever it waits on next, so that no caller can forget to."""

from agents.actor import Actor
from agents.models import PauseReason
from agents.services.activity import notify_board
from agents.services.wakes import wake
from paperclip.lib.db.writing import insert
from tasks.events import queue_change_events
from tasks.models import Comment, Party, Status, Task, WaitReason
from tasks.permissions import takers
from tasks.queries.code_summary import code_words
from tasks.queries.search import brief_entry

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


def save_task(task: Task, actor: Actor, comment: Comment | None = None, wake_reason: str = "") -> None:
    """Save the task and tell the next party. `comment` came with the change, and wakes the assignee."""
    notify_next_party(task, actor, comment, wake_reason)
    queue_change_events(task, actor, comment)
    if task._state.adding:
        task.insert()
    else:
        task.save_changes()


def notify_next_party(task: Task, actor: Actor, comment: Comment | None, wake_reason: str) -> None:
    comment_id = comment.id if comment else None
    if reason := assignee_wake_reason(task, commented=comment is not None):
        for agent in takers(task):
            wake(agent, wake_reason or reason, by=actor, task_id=task.id, comment_id=comment_id)
    if task.is_escalated and task.waiting_since != task.stored("waiting_since"):
        if task.waiting_agent:
            wake(task.waiting_agent, OWNER_WAKE_REASONS[task.waiting_reason], by=actor, task_id=task.id)
        elif should_notify_board(task):
            why = task.blocked_reason or (comment.body if comment else "")
            code = code_words(task)
            title, body = f"{NOTICE_TITLES[task.waiting_reason]}: {task}", f"{code}\n\n{why}".strip() if code else why
            notify_board(task.branch if code else task, task.waiting_reason, title, body)
    if actor.agent and task.assignee_user_id not in (None, task.stored("assignee_user_id")):
        notify_board(task, "assigned", f"{actor.name} assigned {task} to {task.assignee_user}")


def should_notify_board(task: Task) -> bool:
    if task.waits_on_request:
        return False  # the request has a notice of its own
    if task.waiting_reason == WaitReason.STALLED and any(
        one.pause_reason == PauseReason.IMPORT for one in takers(task)
    ):
        return False  # All tasks of an imported company stall at once, so the daily reminder covers them.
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


def index_brief(task: Task, *, new: bool) -> None:
    if new:
        insert(brief_entry(task))
    else:
        brief_entry(task).save()
