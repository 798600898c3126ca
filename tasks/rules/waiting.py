"""What a task waits on. Only this module writes that state, and `saving.save_task` then tells the party.

- `waiting_on`, `waiting_agent`, `waiting_reason` and `waiting_since` say who must act next, and why.
- `check_at` is the deadline, and `blocked_reason` explains a block or a stall to people.
- `waits_on_request` says that the block is an undecided approval or question, which has a notice of its own.
- `ready` says that the assignee may take the task. A task can be ready while it also waits on a manager.
- `blocked_run_id` and `context_used_run_id` keep a blocked task from costing a run until something changes.

A function that is given a task needs it locked, and leaves the saving to its caller.
"""

import uuid
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.expressions import Combinable
from django.utils import timezone

from agents.models import Agent, Company
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.text import excerpt
from tasks.models import Party, Status, Task, WaitReason, including
from tasks.models.comments import Why, text_of
from tasks.permissions import takers
from tasks.queries.links import OpenWork, open_work

REMIND_BOARD_EVERY = timedelta(days=1)
# This is only for people to read. The state is `waits_on_request`.
AWAITING_BOARD = "Waiting for the Board to decide on a request."


def wait(task: Task, party: str, reason: str, agent: Agent | None = None, deadline: timedelta | None = None) -> None:
    now = timezone.now()
    task.set(waiting_on=party, waiting_reason=reason, waiting_agent=agent, waits_on_request=False)
    task.set(waiting_since=now if party else None, check_at=now + deadline if deadline else None)


def wait_since_creation(task: Task) -> None:
    task.waiting_since = task.created_at


def was_moved_to_backlog(task: Task) -> bool:
    """Return False for a task that was created in the backlog and has stayed there."""
    return task.status == Status.BACKLOG and task.waiting_since != task.created_at


def wait_on_nobody(task: Task) -> None:
    task.ready = False
    wait(task, "", "")


def wait_in_backlog(task: Task) -> None:
    task.ready = False
    wait(task, Party.BOARD, WaitReason.BACKLOG)


def wait_on_tasks(task: Task, work: OpenWork) -> None:
    """Wait on other tasks. This starts no runs, and has a deadline only while one of those tasks is in the backlog."""
    # A stalled wait keeps its place in the chain, unless its owner has just taken the task over.
    was_waiting = waits_on_tasks(task) and not (task.waiting_agent and task.waiting_agent in takers(task))
    task.ready = False
    if not was_waiting or not work.in_backlog or task.check_at is None:
        wait(task, Party.TASKS, WaitReason.TASKS, deadline=task.company.escalate_after if work.in_backlog else None)
    if task.waiting_reason == WaitReason.TASKS:
        task.blocked_reason = f"Waiting on {work}."


def waits_on_tasks(task: Task) -> bool:
    """Return whether the task waits on other tasks, even if that wait has stalled and been escalated."""
    return task.waiting_reason == WaitReason.TASKS or (task.waiting_reason == WaitReason.STALLED and not task.ready)


def wait_on_assignee(task: Task) -> None:
    """Wait on the assignee, or on the agents that the task is offered to. If a blocker is open, wait on that first."""
    work = open_work(task)
    if work.blockers and not task.checkout_run_id:
        wait_on_tasks(task, work)
    elif not task.is_assigned_or_offered:
        task.ready = False
        escalate_to(task, None, WaitReason.BLOCKED)
    else:
        give_new_context(task)
        # The server's own reasons say what the task waits on, so they end with that wait.
        if task.status != Status.BLOCKED or task.waits_on_request or task.waiting_reason == WaitReason.TASKS:
            task.blocked_reason = ""
        party = Party.USER if task.assignee_user_id else Party.AGENT
        # A held task needs no deadline: its run has a lease and a timeout.
        deadline = task.company.escalate_after if party == Party.AGENT and not task.checkout_run_id else None
        wait(task, party, WaitReason.WORK, task.assignee_agent, deadline)


def wait_on_reviewer(task: Task, reviewer: Agent | None) -> None:
    task.set(ready=False, blocked_reason="")
    escalate_to(task, reviewer, WaitReason.REVIEW)


def wait_on_server(task: Task) -> None:
    """The task waits for its check, or to land. `task.delivery` says which."""
    task.set(ready=False, blocked_reason="")
    wait(task, Party.SYSTEM, task.delivery, deadline=task.company.escalate_after)


def wait_on_request(task: Task) -> None:
    """The blocked task waits for the Board to decide an approval or answer a question."""
    escalate_block(task, AWAITING_BOARD, None)
    task.waits_on_request = True


def end_request_wait(task: Task) -> None:
    """End the wait on a request. The task stays with the Board until the caller hands it back."""
    task.set(waits_on_request=False, blocked_reason="")


def escalate_to(task: Task, owner: Agent | None, reason: str) -> None:
    """Make the task wait on `owner`, or on the Board if there is no owner."""
    if owner is None:
        wait(task, Party.BOARD, reason, deadline=REMIND_BOARD_EVERY)
    else:
        wait(task, Party.AGENT, reason, owner, task.company.escalate_after)
        task.participant_ids = including(task.participant_ids, owner.id)


def end_escalation(task: Task) -> None:
    """Make the task's next wait start from the bottom of the chain of command. The caller sets that wait."""
    task.waiting_reason = WaitReason.WORK


def escalate_block(task: Task, why: Why, owner: Agent | None) -> None:
    """Escalate a blocked task to its owner, and take it out of its assignee's inbox."""
    task.set(ready=False, blocked_reason=excerpt(text_of(why)))
    escalate_to(task, owner, WaitReason.BLOCKED)


def escalate_stall(task: Task, reason: str, owner: Agent | None) -> None:
    """Escalate a stalled task. It keeps its status, and its place in its assignee's inbox."""
    task.blocked_reason = reason
    escalate_to(task, owner, WaitReason.STALLED)


def clear_block(task: Task) -> None:
    """A change of status ends whatever block there was."""
    task.set(blocked_run_id=None, context_used_run_id=None, blocked_reason="")


def mark_blocked_by(task: Task, run_id: uuid.UUID | None) -> None:
    """Record the run that blocked the task. That run may keep commenting, but a later one needs new context."""
    task.set(blocked_run_id=run_id, context_used_run_id=None)


def give_new_context(task: Task) -> None:
    """Something has changed, so the assignee may try again."""
    task.set(ready=True, blocked_run_id=None, context_used_run_id=None)


def use_new_context(task: Task, run_id: uuid.UUID | None) -> None:
    """The run has commented without a checkout. If it ends that way, the task is no longer ready."""
    task.context_used_run_id = run_id


def withdraw_new_context(task: Task) -> None:
    """The task leaves its assignee's inbox, and goes on waiting on its present owner."""
    task.ready = False


@in_transaction
def postpone(tasks: QuerySet[Task], until: datetime) -> None:
    """Move the tasks' deadlines. Locked rows are skipped and become due again, so no company lock is needed."""
    not_locked(tasks.filter(check_at__isnull=False)).update(check_at=until)


def not_locked(tasks: QuerySet[Task]) -> QuerySet[Task]:
    free = tasks.select_for_update(no_key=True, skip_locked=True, of=("self",))
    return Task.objects.filter(id__in=free.values("id"))


def retime_waits(company: Company) -> None:
    """Give the company's new `escalate_after` to the tasks that already wait, counted from the start of each wait.

    The caller holds the company's row, which comes after tasks in the lock order, so this must wait for no task.
    Tasks that are locked now get their deadlines after the commit.
    """
    not_locked(mistimed_tasks(company)).update(check_at=deadline_in(company))
    transaction.on_commit(lambda: retime_remaining_waits(company.id), robust=True)


def retime_remaining_waits(company_id: uuid.UUID) -> None:
    """Each update is a transaction of its own and locks one task, so it may wait for that task."""
    company = Company.objects.get(id=company_id)
    for task_id in list(mistimed_tasks(company).values_list("id", flat=True)):
        mistimed_tasks(company).filter(id=task_id).update(check_at=deadline_in(company))


def mistimed_tasks(company: Company) -> QuerySet[Task]:
    """A task that waits on the Board is left out, because its deadline is the daily reminder."""
    timed = company.tasks.filter(check_at__isnull=False, waiting_on__in=[Party.AGENT, Party.TASKS, Party.SYSTEM])
    return timed.exclude(check_at=deadline_in(company))


def deadline_in(company: Company) -> Combinable:
    return F("waiting_since") + company.escalate_after
