"""Who a task waits on. These functions change a locked task; `tasks.store.save_task` tells that party."""

import uuid
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Agent
from agents.text import excerpt
from tasks.dedup import give_new_context
from tasks.lifecycle import Why, text_of
from tasks.models import OPEN, Party, Status, Task, WaitReason
from tasks.permissions import takers

MOST_NAMED = 10
REMIND_BOARD_EVERY = timedelta(days=1)
AWAITING_BOARD = "Waiting for the Board to decide on a request."


@dataclass
class OpenWork:
    """The open tasks that stand between a task and `done`."""

    subtasks: list[Task] = field(default_factory=list)
    blockers: list[Task] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.subtasks or self.blockers)

    @property
    def all(self) -> list[Task]:
        return list(dict.fromkeys([*self.blockers, *self.subtasks]))

    @property
    def parked(self) -> list[Task]:
        return [task for task in self.all if task.status == Status.BACKLOG]

    def __str__(self) -> str:
        return name_some(self.all)


def name_some(tasks: list[Task]) -> str:
    named = ", ".join(task.identifier for task in tasks[:MOST_NAMED])
    return named if len(tasks) <= MOST_NAMED else f"{named} and {len(tasks) - MOST_NAMED} more"


def blockers_of(task: Task) -> QuerySet[Task]:
    return Task.objects.filter(dependents__task_id=task.id).order_by("number")


def waiters_of(task: Task) -> QuerySet[Task]:
    return Task.objects.filter(dependencies__blocker_id=task.id).order_by("number")


def open_work(task: Task) -> OpenWork:
    if not task.has_links:
        return OpenWork()
    subtasks, blockers = (
        list(tasks.filter(status__in=OPEN).only("identifier", "status"))
        for tasks in (Task.objects.filter(parent_id=task.id).order_by("number"), blockers_of(task))
    )
    return OpenWork(subtasks, blockers)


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
    elif not task.is_somebodys:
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


def including(ids: list[uuid.UUID], *more: uuid.UUID) -> list[uuid.UUID]:
    return list(dict.fromkeys([*ids, *more]))
