"""A company's figures in one reply."""

import uuid
from collections import Counter
from datetime import timedelta
from typing import Any

from django.db.models import Count, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone
from rest_framework import serializers

from agents.models import Agent, AgentStatus, Company, RunStatus
from agents.models.budget import month_start
from agents.rest.routing import COMPANY, Call, api
from agents.rest.serializers import Wire, cents
from goals.models import Project
from paperclip.approvals.models import Approval, ApprovalStatus
from paperclip.costs.reports import budgets_of
from paperclip.costs.usage import Basis
from tasks.models import ESCALATED, OPEN, Status

DAYS_OF_RUNS = 14


def counts_field() -> serializers.DictField:
    return serializers.DictField(child=serializers.IntegerField())


class Summary(Wire):
    company_id = serializers.UUIDField()
    agents = counts_field()
    tasks = counts_field()
    tasks_by_status = counts_field()
    waiting_on_board = serializers.IntegerField()
    costs = counts_field()
    budgets = counts_field()
    pending_approvals = serializers.IntegerField()
    run_activity = serializers.ListField(child=serializers.DictField())


def count_by_status(rows: QuerySet[Any]) -> Counter[str]:
    return Counter(dict(rows.order_by().values_list("status").annotate(count=Count("*"))))


def run_activity(company: Company) -> list[dict[str, Any]]:
    """Runs per UTC day, oldest first."""
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    first = midnight - timedelta(days=DAYS_OF_RUNS - 1)
    days: dict[Any, Counter[str]] = {(first + timedelta(days=n)).date(): Counter() for n in range(DAYS_OF_RUNS)}
    runs = company.runs.filter(created_at__gte=first).annotate(day=TruncDate("created_at"))
    for day, status, count in runs.values_list("day", "status").annotate(count=Count("*")):
        kind = "failed" if status in (RunStatus.FAILED, RunStatus.TIMED_OUT) else status
        days.setdefault(day, Counter())[kind if kind in ("succeeded", "failed") else "other"] += count
    return [
        {
            "date": day,
            "total": counts.total(),
            **{kind: counts[kind] for kind in ("succeeded", "failed", "other")},
        }
        for day, counts in days.items()
    ]


@api.get(f"{COMPANY}/dashboard", reply=Summary)
def get_dashboard(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    company = call.actor.get(Company, company_id)
    agents, tasks = count_by_status(company.agents.all()), count_by_status(company.tasks.all())
    budgets = budgets_of(company)
    return {
        "companyId": company.id,
        "agents": {
            "active": agents[AgentStatus.IDLE],
            **{status: agents[status] for status in ("running", "paused", "error")},
        },
        "tasks": {
            "open": sum(tasks[status] for status in OPEN),
            "inProgress": tasks[Status.IN_PROGRESS],
            "blocked": tasks[Status.BLOCKED],
            "done": tasks[Status.DONE],
        },
        "tasksByStatus": {status: tasks[status] for status in Status.values},
        "waitingOnBoard": company.tasks.filter(waiting_reason__in=ESCALATED, waiting_agent=None).count(),
        "pendingApprovals": Approval.objects.filter(company=company, status=ApprovalStatus.PENDING).count(),
        "costs": {
            "monthSpendCents": cents(company.month_micros),
            "monthBudgetCents": cents(company.budget_monthly_micros),
            "monthUtilizationPercent": company.percent_used(),
            "monthUnknownCount": company.costs.filter(basis=Basis.UNKNOWN, occurred_at__gte=month_start()).count(),
        },
        "budgets": {
            "activeIncidents": sum(scope.budget_status != "ok" for scope in budgets),
            "pausedAgents": sum(isinstance(scope, Agent) and scope.is_exhausted for scope in budgets),
            "pausedProjects": sum(isinstance(scope, Project) and scope.is_exhausted for scope in budgets),
        },
        "runActivity": run_activity(company),
    }
