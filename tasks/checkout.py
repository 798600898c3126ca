"""Taking a task."""

import uuid
from collections.abc import Collection

from django.utils import timezone

from agents.actor import Actor, operation
from agents.errors import Conflict, Forbidden, Invalid
from tasks.dedup import no_new_context
from tasks.lifecycle import log, move
from tasks.models import Status, Task
from tasks.permissions import is_assignee, is_holder
from tasks.store import lock_task, save_task
from tasks.waiting import including, open_work, wait_on_assignee, waits_on_tasks


@operation
def checkout_task(
    *,
    actor: Actor,
    task_id: uuid.UUID,
    agent_id: uuid.UUID | None = None,
    expected_statuses: Collection[str] = (),
) -> Task:
    """Lock the task to the actor's run. Of any number who try at once, one wins."""
    task = lock_task(actor, task_id)
    if agent_id not in (None, actor.agent_id):
        if actor.agent:
            raise Forbidden("not_you", "You can check a task out only for yourself.")
        raise Invalid("agent_checks_out", "An agent checks out for itself. Assign the task to it instead.")
    if is_holder(actor, task):
        return task
    require_takeable(task, actor)
    if expected_statuses and task.status not in (*expected_statuses, Status.IN_PROGRESS):
        raise refusal(task, "unexpected_status", f"is {task.status}, which is not what you expected")
    take(task, actor)
    save_task(task, actor)
    return task


def require_takeable(task: Task, actor: Actor) -> None:
    is_offered = not task.is_assigned and actor.agent_id in task.offered_to_ids
    if not is_assignee(actor, task) and not is_offered:
        if not task.is_somebodys:
            raise refusal(task, "unassigned", "is nobody's")
        raise refusal(task, "already_taken" if task.checkout_run_id else "not_yours", "is someone else's")
    if task.status not in (Status.TODO, Status.IN_PROGRESS, Status.BLOCKED):
        raise refusal(task, "not_ready", f"is {task.status}")
    if actor.agent and task.project and task.project.is_exhausted:
        raise refusal(task, "over_budget", f"is in {task.project}, which has used up its monthly budget")
    # A person needs no new context: dedup exists to save runs.
    if task.ready or (actor.user and not open_work(task).blockers):
        return
    if waits_on_tasks(task) or actor.user:
        raise refusal(task, "waiting_on_tasks", f"waits on {open_work(task)}")
    raise no_new_context(task)


def refusal(task: Task, code: str, because: str) -> Conflict:
    return Conflict(
        code,
        f"{task.identifier} {because}. Do not retry: take the next task in your inbox.",
        retry=False,
        issueId=task.id,
        status=task.status,
        assigneeAgentId=task.assignee_agent_id,
        checkoutRunId=task.checkout_run_id,
    )


def take(task: Task, actor: Actor) -> None:
    note = f"Checked out by {actor.name}."
    if task.status == Status.IN_PROGRESS:
        log(task, actor, "checked_out", note)
    else:
        move(task, Status.IN_PROGRESS, actor, note, action="checked_out")
    now = timezone.now()
    task.set(checked_out_at=now, started_at=task.started_at or now, breaker="")
    if agent := actor.agent:
        if task.is_cross_team and task.receiver_id in task.offered_to_ids and not task.worker_ids:
            task.receiver = agent
        task.set(
            assignee_agent=agent,
            checkout_run_id=actor.run_id,
            worker_ids=including(task.worker_ids, agent.id),
            past_assignee_ids=including(task.past_assignee_ids, agent.id),
            runs_without_progress=task.runs_without_progress + 1,
        )
    wait_on_assignee(task)
