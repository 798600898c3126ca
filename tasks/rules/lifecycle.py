"""Changes a task's status and records it in the history. Only `move` changes the status of a stored task."""

from typing import Any

from django.utils import timezone

from agents.actor import Actor
from agents.services.activity import record
from paperclip.lib.errors import Invalid
from tasks.models import NEXT_STATUSES, Status, Task
from tasks.models.comments import Why, text_of
from tasks.rules.waiting import clear_block


def require_transition(task: Task, to: str) -> None:
    permitted = NEXT_STATUSES[task.status]
    if to not in permitted:
        raise Invalid(
            "invalid_transition",
            f"{task.identifier} is {task.status} and cannot become {to}. It can become: {', '.join(permitted)}.",
            permitted=permitted,
        )


def record_task_activity(task: Task, actor: Actor, action: str, why: Why = "", **columns: Any) -> None:
    comment_id = None if isinstance(why, str) else why.id
    record(actor, f"issue.{action}", task, note=text_of(why), comment_id=comment_id, **columns)


def move(task: Task, to: Status, actor: Actor, why: Why, action: str = "updated", delivery: str = "") -> None:
    """Change the status of a locked task and record it. The caller sets who it waits on next, and saves.

    `delivery` says which gate the move leads to, or where the task's code has ended.
    """
    require_transition(task, to)
    details: dict[str, Any] = {"changes": {"status": {"from": task.status, "to": to}}}
    if delivery:
        details["delivery"] = str(delivery)
    record_task_activity(task, actor, action, why, from_status=task.status, to_status=to, details=details)
    now = timezone.now()
    task.set(
        status=to.value,
        checkout_run_id=None,
        agent_wakes=0,
        completed_at=now if to == Status.DONE else None,
        cancelled_at=now if to == Status.CANCELLED else None,
        blocked_at=now if to == Status.BLOCKED else None,
        unblock_descriptor=None,
        delivery=str(delivery),
    )
    clear_block(task)
