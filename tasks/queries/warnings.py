"""Checks for the five usual mistakes. They advise, and never refuse a task."""

import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from agents.models import Company
from paperclip.lib.db.compiled import compiled
from tasks.models import OPEN, Priority, Status, Task, WaitReason
from tasks.models.task import LIST_ORDER

SHORTEST_BRIEF = 60
BLOCKED_TOO_LONG = 4  # times the company's `escalate_after`
PRIORITY_SAMPLE, FEWEST_TO_JUDGE, CROWDED_SHARE = 50, 10, 0.8
EXAMPLES = 5


@dataclass(frozen=True)
class TaskWarning:
    code: str
    message: str
    count: int = 1
    tasks: list[Task] = field(default_factory=list)


@dataclass(frozen=True)
class WarningCheck:
    """One check in two forms: `applies` tests a loaded task, and `where` is a query condition."""

    code: str
    message: str
    applies: Callable[[Task], bool]
    where: Callable[[Company], Q]


def is_vague(description: str) -> bool:
    """Return whether the brief is too short. Headings and bare labels, as in an unfilled template, do not count."""
    lines = (line.strip() for line in description[:5000].splitlines())
    return sum(len(line) for line in lines if not line.startswith("#") and not line.endswith(":")) < SHORTEST_BRIEF


def blocked_too_long_before(company: Company) -> datetime:
    return timezone.now() - company.escalate_after * BLOCKED_TOO_LONG


CHECKS = [
    WarningCheck(
        "vague_brief",
        "Too short a brief to act on. Give the context, the expected result and how to check it.",
        lambda task: task.brief_is_vague,
        lambda company: Q(brief_is_vague=True),
    ),
    WarningCheck(
        "no_assignee",
        "Nobody is assigned. Agents never browse, so work waits until it is assigned or offered.",
        lambda task: not task.is_assigned_or_offered,
        lambda company: Q(assignee_agent=None, assignee_user=None, offered_to_ids=[]),
    ),
    WarningCheck(
        "blocked_too_long",
        "Blocked for a long time. Answer, reassign or cancel.",
        lambda task: (
            task.blocked_at is not None
            and task.waiting_reason != WaitReason.TASKS
            and task.blocked_at < blocked_too_long_before(task.company)
        ),
        lambda company: (
            Q(status=Status.BLOCKED, blocked_at__lt=blocked_too_long_before(company))
            & ~Q(waiting_reason=WaitReason.TASKS)
        ),
    ),
    WarningCheck(
        "checkout_bypassed",
        "Someone tried to start work without a checkout. Check the agent's instructions.",
        lambda task: task.bypass_attempts > 0,
        lambda company: Q(bypass_attempts__gt=0),
    ),
]


@compiled
def newest_tasks(company_id: uuid.UUID) -> QuerySet[Task]:
    return Task.objects.filter(company_id=company_id).only("priority", "status").order_by("-number")[:PRIORITY_SAMPLE]


def priority_warnings(counts: Counter[str], about: str | None = None) -> list[TaskWarning]:
    total = counts.total()
    if total < FEWEST_TO_JUDGE:
        return []
    [(priority, count)] = counts.most_common(1)
    if count < total * CROWDED_SHARE or about not in (None, priority):
        return []
    message = f"{count} of {total} open tasks are {priority}, so priority says nothing. Spread them out."
    return [TaskWarning("flat_priorities", message, count)]


def task_warnings(task: Task, *, priority_set: bool) -> list[TaskWarning]:
    if task.is_closed:
        return []
    found = [TaskWarning(check.code, check.message) for check in CHECKS if check.applies(task)]
    if priority_set:
        recent = Counter(other.priority for other in newest_tasks(task.company_id) if not other.is_closed)
        found += priority_warnings(recent, about=task.priority)
    return found


def company_warnings(company: Company, tasks: QuerySet[Task] | None = None) -> list[TaskWarning]:
    """Return each mistake once, with a count of the open tasks that have it and a few examples.

    `tasks` limits the search.
    """
    open_tasks = (company.tasks.all() if tasks is None else tasks).filter(status__in=OPEN)
    totals = open_tasks.aggregate(
        **{check.code: Count("status", filter=check.where(company)) for check in CHECKS},
        **{priority: Count("status", filter=Q(priority=priority)) for priority in Priority.values},
    )
    examples = open_tasks.defer("description").order_by(*LIST_ORDER)
    found = [
        TaskWarning(
            check.code,
            check.message,
            totals[check.code],
            list(examples.filter(check.where(company))[:EXAMPLES]),
        )
        for check in CHECKS
        if totals[check.code]
    ]
    return found + priority_warnings(Counter({priority: totals[priority] for priority in Priority.values}))
