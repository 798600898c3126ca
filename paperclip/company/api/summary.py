"""The endpoint that returns a company's main figures in one reply."""

import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Count, Q, QuerySet
from django.db.models.functions import JSONObject, TruncDate
from django.utils import timezone
from rest_framework import serializers

from agents.api.routing import COMPANY, Call, api
from agents.models import Agent, AgentStatus, Company, Run, RunStatus
from agents.models.budget import WARN_AT_PERCENT, exhausted, month_start, this_month
from goals.models import Project
from paperclip.approvals.models import Approval, ApprovalStatus, ApprovalType
from paperclip.costs.models import Cost
from paperclip.costs.usage import Basis
from paperclip.lib.db.compiled import compiled
from paperclip.lib.money import cents
from paperclip.lib.rest.serializers import ApiSerializer
from tasks.models import OPEN, WITH_BOARD, Status, Task

DAYS_OF_RUNS = 14


def counts_field() -> serializers.DictField:
    return serializers.DictField(child=serializers.IntegerField())


class Summary(ApiSerializer):
    company_id = serializers.UUIDField()
    agents = counts_field()
    tasks = counts_field()
    tasks_by_status = counts_field()
    waiting_on_board = serializers.IntegerField()
    costs = counts_field()
    budgets = counts_field()
    pending_approvals = serializers.IntegerField()
    run_activity = serializers.ListField(child=serializers.DictField())


def grouped_counts(rows: QuerySet[Any], *keys: str) -> ArraySubquery:
    """Return a subquery that gives the keys and `count` of each group of the rows."""
    groups = rows.order_by().values(*keys).annotate(count=Count("*"))
    return ArraySubquery(groups.values(group=JSONObject(count="count", **{key: key for key in keys})))


@compiled
def company_with_counts(company_id: uuid.UUID, first_day: datetime, month: date, since: datetime) -> QuerySet[Company]:
    """Read all the counts in one query, because agents and scripts poll this endpoint."""
    mine = Q(company_id=company_id)
    runs = Run.objects.filter(mine, created_at__gte=first_day).annotate(day=TruncDate("created_at", tzinfo=UTC))
    over, near = exhausted(month), exhausted(month, percent=WARN_AT_PERCENT)
    return Company.objects.filter(id=company_id).annotate(
        agent_groups=grouped_counts(
            Agent.objects.filter(mine).annotate(over=over, near=near), "status", "over", "near"
        ),
        project_groups=grouped_counts(Project.objects.filter(mine, near).annotate(over=over), "over"),
        task_groups=grouped_counts(Task.objects.filter(mine), "status"),
        board_groups=grouped_counts(Task.objects.filter(mine, WITH_BOARD), "waiting_reason"),
        approval_groups=grouped_counts(Approval.objects.filter(mine, status=ApprovalStatus.PENDING), "type"),
        unknown_groups=grouped_counts(Cost.objects.filter(mine, basis=Basis.UNKNOWN, occurred_at__gte=since), "basis"),
        run_groups=grouped_counts(runs, "day", "status"),
    )


def count(groups: list[dict[str, Any]], **where: Any) -> int:
    return sum(group["count"] for group in groups if where.items() <= group.items())


def run_activity(groups: list[dict[str, Any]], first_day: datetime) -> Iterator[dict[str, Any]]:
    """Yield the run counts of each UTC day, oldest first."""
    for number in range(DAYS_OF_RUNS):
        day = (first_day + timedelta(days=number)).date().isoformat()
        runs = Counter({group["status"]: group["count"] for group in groups if group["day"] == day})
        succeeded, failed, total = (
            runs[RunStatus.SUCCEEDED],
            runs[RunStatus.FAILED] + runs[RunStatus.TIMED_OUT],
            runs.total(),
        )
        yield {
            "date": day,
            "total": total,
            "succeeded": succeeded,
            "failed": failed,
            "other": total - succeeded - failed,
        }


@api.get(f"{COMPANY}/dashboard", reply=Summary)
def get_dashboard(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    first_day = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS_OF_RUNS - 1)
    call.actor.require_in_scope(Company(id=company_id), "company")  # before the work of counting
    company: Any = call.actor.require_in_scope(
        company_with_counts.first(company_id, first_day, this_month(), month_start()), "company"
    )
    tasks = {status: count(company.task_groups, status=status) for status in Status.values}
    agents = [group for group in company.agent_groups if group["status"] != AgentStatus.TERMINATED]
    return {
        "companyId": company.id,
        "agents": {
            "active": count(agents, status=AgentStatus.IDLE),
            **{status: count(agents, status=status) for status in ("running", "paused", "error")},
        },
        "tasks": {
            "open": sum(tasks[status] for status in OPEN),
            "inProgress": tasks[Status.IN_PROGRESS],
            "blocked": tasks[Status.BLOCKED],
            "done": tasks[Status.DONE],
        },
        "tasksByStatus": tasks,
        "waitingOnBoard": count(company.board_groups),
        "pendingApprovals": count(company.approval_groups),
        "costs": {
            "monthSpendCents": cents(company.month_micros),
            "monthBudgetCents": cents(company.budget_monthly_micros),
            "monthUtilizationPercent": company.percent_used(),
            "monthUnknownCount": count(company.unknown_groups),
        },
        "budgets": {
            "activeIncidents": (company.budget_status != "ok")
            + count(agents, near=True)
            + count(company.project_groups),
            "pendingApprovals": count(company.approval_groups, type=ApprovalType.SPENDING),
            "pausedAgents": count(agents, over=True),
            "pausedProjects": count(company.project_groups, over=True),
        },
        "runActivity": list(run_activity(company.run_groups, first_day)),
    }
