"""Who a task waits on. These functions change a locked task; `tasks.store.save_task` tells that party."""

from datetime import timedelta

from django.utils import timezone

from agents.models import Agent
from paperclip.lib.text import excerpt
from tasks.models import Party, Status, Task, WaitReason, including
from tasks.permissions import takers
from tasks.queries.links import OpenWork, open_work
from tasks.rules.lifecycle import Why, text_of

REMIND_BOARD_EVERY = timedelta(days=1)


def wait(task: Task, party: str, reason: str, agent: Agent | None = None, deadline: timedelta | None = None) -> None:
    now = timezone.now()
    task.set(waiting_on=party, waiting_reason=reason, waiting_agent=agent)
    task.set(waiting_since=now if party else None, check_at=now + deadline if deadline else None)


def wait_on_nobody(task: Task) -> None:
    task.ready = False
    wait(task, "", "")


def wait_in_backlog(task: Task) -> None:
    task.ready = False
    wait(task, Party.BOARD, WaitReason.BACKLOG)


def wait_on_tasks(task: Task, work: OpenWork) -> None:
    """This costs no runs, and has a deadline only while one of those tasks is in the backlog."""
    # A stalled wait keeps its place in the chain, unless its owner has just taken the task over.
    was_waiting = waits_on_tasks(task) and not (task.waiting_agent and task.waiting_agent in takers(task))
    task.ready = False
    if not was_waiting or not work.parked or task.check_at is None:
        wait(task, Party.TASKS, WaitReason.TASKS, deadline=task.company.escalate_after if work.parked else None)
    if task.waiting_reason == WaitReason.TASKS:
        task.blocked_reason = f"Waiting on {work}."


def waits_on_tasks(task: Task) -> bool:
    """Also when that wait has stalled and been escalated."""
    return task.waiting_reason == WaitReason.TASKS or (task.waiting_reason == WaitReason.STALLED and not task.ready)


def wait_on_assignee(task: Task) -> None:
    """It is the assignee's turn, or the turn of those it is offered to, once no blocker is open."""
    work = open_work(task)
    if work.blockers and not task.checkout_run_id:
        wait_on_tasks(task, work)
    elif not task.is_assigned_or_offered:
        task.ready = False
        escalate_to(task, None, WaitReason.BLOCKED)
    else:
        give_new_context(task)
        if task.status != Status.BLOCKED:
            task.blocked_reason = ""
        party = Party.USER if task.assignee_user_id else Party.AGENT
        # A held task needs no deadline: its run has a lease and a timeout.
        deadline = task.company.escalate_after if party == Party.AGENT and not task.checkout_run_id else None
        wait(task, party, WaitReason.WORK, task.assignee_agent, deadline)


def escalate_to(task: Task, owner: Agent | None, reason: str) -> None:
    """With no owner, it goes to the Board."""
    if owner is None:
        wait(task, Party.BOARD, reason, deadline=REMIND_BOARD_EVERY)
    else:
        wait(task, Party.AGENT, reason, owner, task.company.escalate_after)
        task.participant_ids = including(task.participant_ids, owner.id)


def raise_block(task: Task, why: Why, owner: Agent | None) -> None:
    """Put a blocked task in front of its owner, and out of its assignee's inbox."""
    task.set(ready=False, blocked_reason=excerpt(text_of(why)))
    escalate_to(task, owner, WaitReason.BLOCKED)


def give_new_context(task: Task) -> None:
    task.set(ready=True, blocked_run_id=None)
