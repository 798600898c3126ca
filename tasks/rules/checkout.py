from django.utils import timezone

from agents.actor import Actor
from paperclip.lib.errors import Conflict
from tasks.models import Status, Task, including
from tasks.permissions import is_assignee
from tasks.queries.links import open_work
from tasks.rules.blocking import no_new_context
from tasks.rules.lifecycle import move, record_task_activity
from tasks.rules.waiting import wait_on_assignee, waits_on_tasks


def require_takeable(task: Task, actor: Actor) -> None:
    is_offered = not task.is_assigned and actor.agent_id in task.offered_to_ids
    if not is_assignee(actor, task) and not is_offered:
        if not task.is_assigned_or_offered:
            raise checkout_refusal(task, "unassigned", "is nobody's")
        raise checkout_refusal(task, "already_taken" if task.checkout_run_id else "not_yours", "is someone else's")
    if task.status not in (Status.TODO, Status.IN_PROGRESS, Status.BLOCKED):
        raise checkout_refusal(task, "not_ready", f"is {task.status}")
    if actor.agent and task.project and task.project.is_exhausted:
        raise checkout_refusal(task, "over_budget", f"is in {task.project}, which has used up its monthly budget")
    # A person needs no new context, because that rule exists only to save runs.
    if task.ready or (actor.user and not open_work(task).blockers):
        return
    if waits_on_tasks(task) or actor.user:
        raise checkout_refusal(task, "waiting_on_tasks", f"waits on {open_work(task)}")
    raise no_new_context(task)


def checkout_refusal(task: Task, code: str, because: str) -> Conflict:
    return Conflict(
        code,
        f"{task.identifier} {because}. Do not retry: take the next task in your inbox.",
        retry=False,
        issueId=task.id,
        status=task.status,
        assigneeAgentId=task.assignee_agent_id,
        checkoutRunId=task.checkout_run_id,
    )


def apply_checkout(task: Task, actor: Actor) -> None:
    note = f"Checked out by {actor.name}."
    if task.status == Status.IN_PROGRESS:
        record_task_activity(task, actor, "checked_out", note)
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
