"""What a person can do about a task that its check or its landing holds up."""

import uuid

from agents.actor import Actor, service
from paperclip.lib.errors import Conflict, Invalid
from tasks.models import Delivery, Status, Task
from tasks.queries.lookup import has_repository, lock_task
from tasks.rules import finishing, gates
from tasks.rules.breakers import reset_breakers
from tasks.rules.comments import add_comment
from tasks.rules.lifecycle import move, record_task_activity
from tasks.services.gates import save


@service
def retry_gate(*, actor: Actor, task_id: uuid.UUID) -> Task:
    actor.require_board("retry a check or a landing")
    task = lock_task(actor, task_id)
    if not (task.is_at_server_gate and task.is_escalated):
        raise Conflict("not_held", f"Nothing holds up the check or the landing of {task.identifier}.")
    record_task_activity(task, actor, "delivery_retried")
    gates.retry(task)
    save(task, actor)
    return task


def may_waive(task: Task) -> bool:
    """Whether the task has a commit whose check has not passed, and no run is changing it."""
    if not task.has_branch or task.is_closed or task.checkout_run_id or not task.is_assigned:
        return False
    check, is_waiting = task.branch.latest_check, task.is_at_server_gate or task.status != Status.IN_REVIEW
    return bool(task.branch.head and check and not check.has_passed and not task.branch.is_waived and is_waiting)


@service
def waive_check(*, actor: Actor, task_id: uuid.UUID, reason: str, commit: str = "") -> Task:
    """Let the task's present commit go on despite its check. Any review that it needs still follows."""
    actor.require_board("land work despite its check")
    task = lock_task(actor, task_id)
    if not reason.strip():
        raise Invalid("comment_required", "Say why it may land despite its check.")
    if not (may_waive(task) and has_repository(task)) or task.status == Status.BACKLOG:
        raise Conflict(
            "nothing_to_waive", f"{task.identifier} has no failed check to pass over, or a run is working on it."
        )
    gates.require_seen(task, actor, commit)
    finishing.require_may_finish(task, actor)
    branch, comment = task.branch, add_comment(task, actor, reason)
    branch.set(waived=branch.head, waived_by=actor.user)
    record_task_activity(task, actor, "check_waived", comment, details={"commit": branch.head})
    reset_breakers(task)
    if task.is_at_server_gate:
        gates.retry(task)
    else:
        if task.status != Status.IN_PROGRESS:
            move(task, Status.IN_PROGRESS, actor, comment)
        move(task, Status.IN_REVIEW, actor, comment, delivery=Delivery.CHECKS)
        gates.submit(task, None, branch.review_wish)
    save(task, actor)
    return task
