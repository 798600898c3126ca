"""Booking costs: sharing them among tasks, and adding them to the month's totals."""

import dataclasses
import uuid
from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from agents.models import Activity, Agent, Company, Run
from agents.models.budget import month_start, this_month
from goals.models import Project
from goals.queries import Scope
from paperclip.costs.budgets import enforce_budget
from paperclip.costs.models import Cost, Meter
from paperclip.costs.queries import total
from paperclip.costs.usage import TOKEN_KINDS, Usage
from paperclip.lib.db.compiled import by_id
from paperclip.lib.db.locking import lock_row
from tasks.models import Task


def tasks_of(run_id: uuid.UUID) -> list[Task]:
    """Return the tasks that the run held. If it held none, as in a review, return the tasks that it acted on."""
    entries = set(Activity.objects.filter(run_id=run_id, entity_type="issue").values_list("entity_id", "action"))
    held = {task_id for task_id, action in entries if action == "issue.checked_out"}
    tasks = Task.objects.filter(id__in=held or {task_id for task_id, _ in entries})
    return list(tasks.only("goal_id", "project_id", "billing_code").order_by("number"))


def share(amount: int, parts: int, index: int) -> int:
    """Return one of `parts` equal shares that add up exactly. The first shares take the remainder."""
    return amount // parts + (index < amount % parts)


def shares_of(usage: Usage, agent: Agent, tasks: Sequence[Task], **given: Any) -> list[Cost]:
    """Split the usage into one cost for each task.

    `given` has columns that the reporter stated, which override the task's.
    """
    (basis, micros), count = usage.priced(), len(tasks) or 1
    amounts = {kind: getattr(usage, kind) for kind in TOKEN_KINDS} | ({} if micros is None else {"micros": micros})
    common = {"provider": usage.provider[:100], "biller": usage.provider[:100], "model": usage.model[:200]}
    places: list[dict[str, Any]] = [
        {"task_id": task.id, "goal_id": task.goal_id, "project_id": task.project_id, "billing_code": task.billing_code}
        for task in tasks
    ]
    return [
        Cost(
            company_id=agent.company_id,
            agent=agent,
            basis=basis,
            **{name: share(amount, count, index) for name, amount in amounts.items()},
            **common | place | given,
        )
        for index, place in enumerate(places or [{}])
    ]


def book(agent: Agent, run: Run | None, costs: list[Cost]) -> None:
    """The caller holds the agent and the run, saves the run, and locks no task afterwards.

    Projects and then the company are locked last: whoever holds those rows waits for nothing else.
    """
    for cost in costs:
        cost.run = run
    Cost.objects.bulk_create(costs)
    if run:
        run.usage = dataclasses.asdict(total(run.costs.all()))
    current = [cost for cost in costs if cost.occurred_at >= month_start()]
    agent.updated_at = timezone.now()  # Live pages watch this column, and a late cost changes nothing else.
    charge(agent, current)
    for project_id in sorted({cost.project_id for cost in current if cost.project_id}):
        charge(lock_row(Project, project_id), [cost for cost in current if cost.project_id == project_id])
    charge(lock_row(Company, agent.company_id), current)


def book_meter(run: Run) -> None:
    """Book the usage that the run streamed, however the run ended."""
    if meter := by_id(Meter, run.id):
        if meter.reports:
            tasks = tasks_of(run.id)
            book(run.agent, run, [cost for usage in meter.usages for cost in shares_of(usage, run.agent, tasks)])
        meter.delete()


def charge(scope: Scope, costs: list[Cost]) -> None:
    scope.set(
        spent_micros=scope.month_micros + sum(cost.micros or 0 for cost in costs),
        spent_tokens=scope.month_tokens + sum(getattr(cost, kind) for cost in costs for kind in TOKEN_KINDS),
        spent_month=this_month(),
    )
    enforce_budget(scope)
