"""What the end of a run does to the tasks that it had."""

import uuid
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from agents.actor import SYSTEM, Actor
from agents.models import Run
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.locking import lock_company
from tasks.models import Status, Task, WaitReason
from tasks.queries.links import open_work
from tasks.queries.lookup import lock_task
from tasks.rules.blocking import route_block
from tasks.rules.breakers import check_run_count, count_failed_run
from tasks.rules.comments import add_system_comment
from tasks.rules.lifecycle import move
from tasks.rules.saving import save_task
from tasks.rules.waiting import (
    AWAITING_BOARD,
    wait_on_assignee,
    wait_on_request,
    wait_on_tasks,
    withdraw_new_context,
)


@dataclass(frozen=True)
class RunEnding:
    report: str  # This is posted on each held task that the run did not comment on.
    failed: bool
    counts: bool  # Whether breakers count the run. They do not count a shutdown or a cancellation.


@compiled
def tasks_left_by_run(agent_id: uuid.UUID, run_id: uuid.UUID) -> QuerySet[Task]:
    """Return the tasks that the run holds, and blocked tasks whose new context it only commented on."""
    theirs = Q(checkout_run_id=run_id) | Q(context_used_run_id=run_id)
    return Task.objects.filter(theirs, assignee_agent_id=agent_id, ready=True).order_by("id")


def is_silent_on(run: Run, task: Task) -> bool:
    spoke = task.comments.filter(run_id=run.id, created_at__gte=task.checked_out_at)
    return task.checkout_run_id == run.id and not spoke.exists()


def silent_tasks(run: Run) -> list[Task]:
    return [task for task in tasks_left_by_run(run.agent_id, run.id) if is_silent_on(run, task)]


def free_tasks(run: Run, ending: RunEnding) -> bool:
    """Free the run's tasks, and return whether the run was silent.

    The caller holds the run's lock, so it can take no more.
    """
    found, silent = tasks_left_by_run(run.agent_id, run.id), False
    if len(found) > 1:
        lock_company(run.company_id)
    for task in (lock_task(SYSTEM, task.id) for task in found):
        if task.checkout_run_id == run.id:
            silent |= free_held_task(task, run, ending)
        elif task.ready and task.context_used_run_id == run.id and ending.counts:
            return_to_blocked(task, run)
        save_task(task, SYSTEM)
    return silent


def free_held_task(task: Task, run: Run, ending: RunEnding) -> bool:
    silent = is_silent_on(run, task)
    if silent:
        add_system_comment(task, ending.report)
    task.checkout_run_id = None
    if task.open_requests:
        move(task, Status.BLOCKED, SYSTEM, AWAITING_BOARD)
        wait_on_request(task)
    elif work := open_work(task):
        move(task, Status.BLOCKED, SYSTEM, f"Waiting on {work}.")
        wait_on_tasks(task, work)
    else:
        wait_on_assignee(task)
    if not ending.counts:
        task.runs_without_progress = max(task.runs_without_progress - 1, 0)
    elif ending.failed or silent:
        count_failed_run(task)
    else:
        task.failed_runs = 0
    check_run_count(task)
    return silent


def return_to_blocked(task: Task, run: Run) -> None:
    """Block the task again, because the assignee commented on the new context but did not check it out."""
    if task.waiting_reason == WaitReason.BLOCKED:
        withdraw_new_context(task)  # The task is still escalated to its owner.
    else:
        last_comment = task.comments.filter(run_id=run.id).latest("number")
        route_block(task, Actor(agent=run.agent, run=run), last_comment)
