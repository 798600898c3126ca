"""Who a task waits on. These functions change a locked task; `tasks.store.save_task` tells that party."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Agent
from tasks.models import OPEN, Party, Status, Task, WaitReason
from tasks.permissions import takers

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


def name_some(tasks: list[Task], most: int = 10) -> str:
    named = ", ".join(task.identifier for task in tasks[:most])
    return named if len(tasks) <= most else f"{named} and {len(tasks) - most} more"


def blockers_of(task: Task) -> QuerySet[Task]:
    return Task.objects.filter(dependents__task_id=task.id).order_by("number")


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


def give_new_context(task: Task) -> None:
    task.set(ready=True, blocked_run_id=None)


def escalate_to(task: Task, owner: Agent | None, reason: str) -> None:
    """With no owner, it goes to the Board."""
    if owner is None:
        wait(task, Party.BOARD, reason, deadline=REMIND_BOARD_EVERY)
    else:
        wait(task, Party.AGENT, reason, owner, task.company.escalate_after)
        task.participant_ids = including(task.participant_ids, owner.id)


def including(ids: list[uuid.UUID], *more: uuid.UUID) -> list[uuid.UUID]:
    return list(dict.fromkeys([*ids, *more]))


def able_owners(task: Task, candidates: Iterable[Agent], reason: str) -> list[Agent]:
    """Those who can run, and who are not the ones that the task is stuck with, or their reports."""
    stuck = takers(task)
    authors = task.worker_ids if reason == WaitReason.REVIEW else []
    return [
        agent
        for agent in candidates
        if agent.can_run and agent.id not in authors and not any(taker.includes(agent) for taker in stuck)
    ]


def managers(task: Task, reason: str) -> list[Agent]:
    """The assignee's chain of command, nearest first. A person has none: their tasks go to the Board."""
    agents = takers(task)
    return able_owners(task, agents[0].ancestors(), reason) if agents else []


def first_owner(task: Task, named: Agent | None = None) -> Agent | None:
    """Who hears first that it is stuck. A task that keeps coming back starts higher."""
    company, chain = task.company, managers(task, WaitReason.BLOCKED)
    if task.returns >= company.max_returns_before_board:
        return None
    if task.returns >= company.max_returns:
        return next(iter(chain[1:]), None)
    return next(iter([named] if named and named.can_run else chain), None)


def present_owner(task: Task) -> Agent | None:
    """Who hears more bad news: an escalated task never goes back down."""
    return task.waiting_agent if task.is_escalated else first_owner(task)


def next_owner(task: Task) -> Agent | None:
    """One level above whoever an escalated task waits on."""
    above = task.waiting_agent.ancestors() if task.waiting_agent else []
    return next(iter(able_owners(task, above, task.waiting_reason)), None)


def escalation_path(task: Task) -> list[Agent]:
    """The agents that it would climb through from here, before the Board."""
    if not task.is_escalated:
        return [] if task.is_closed else managers(task, WaitReason.BLOCKED)
    owner = task.waiting_agent
    return [owner, *able_owners(task, owner.ancestors(), task.waiting_reason)] if owner else []
