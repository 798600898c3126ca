import uuid
from types import SimpleNamespace
from typing import Any

from django.db.models import QuerySet

from agents.api.serializers import CompanyBody, CompanyHint, CompanySerializer
from agents.directory import find
from agents.models import Agent, Company
from agents.rest.lists import apply_filters, rows_wanted
from agents.rest.routing import COMPANY, Call, api
from agents.rest.serializers import cents, render, timestamp
from goals.models import Project
from goals.serializers import ProjectSerializer
from paperclip.costs import reports, serializers, services
from paperclip.costs.budgets import Scope
from paperclip.costs.filters import CostFilter
from paperclip.costs.models import Cost
from paperclip.staffing.api import AGENT, as_seen, named_agent
from paperclip.staffing.serializers import AgentSerializer

PAGE = 500


def filtered(call: Call, costs: QuerySet[Cost]) -> QuerySet[Cost]:
    return apply_filters(CostFilter, call.request.query_params, costs, call.request)


def costs_of(call: Call, company_id: uuid.UUID) -> QuerySet[Cost]:
    return reports.visible_costs(call.actor, call.actor.get(Company, company_id).id)


@api.post(f"{COMPANY}/cost-events", body=serializers.CostBody, reply=serializers.CostEvent, status=201)
def report_cost(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    """Send an Idempotency-Key, so that a retry counts once."""
    first, *others = services.record_cost(actor=call.actor, company_id=company_id, **call.body)
    total = reports.total(Cost.objects.filter(id__in=[cost.id for cost in (first, *others)]))
    return {
        "id": first.id,
        "companyId": company_id,
        "agentId": first.agent_id,
        "heartbeatRunId": first.run_id,
        "issueId": None if others else first.task_id,
        "projectId": None if others else first.project_id,
        "goalId": None if others else first.goal_id,
        "billingCode": None if others else first.billing_code or None,
        "provider": first.provider,
        "biller": first.biller,
        "model": first.model,
        "basis": first.basis,
        "occurredAt": timestamp(first.occurred_at),
        "createdAt": timestamp(first.created_at),
        **render(serializers.TotalSerializer, total),
    }


@api.get(f"{COMPANY}/costs/summary", reply=serializers.CostSummary, filters=CostFilter)
def get_cost_summary(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    """All time, unless `from` and `to` say otherwise. An agent sees what it and its reports spent."""
    company = call.actor.get(Company, company_id)
    total = reports.total(filtered(call, costs_of(call, company_id)))
    return render(serializers.TotalSerializer, total) | {
        "companyId": company.id,
        "spendCents": total.cents,
        "budgetCents": cents(company.budget_monthly_micros),
        "utilizationPercent": company.percent_used(),
        "avoidedLaunches": reports.avoided_launches(company),
    }


def declare_report(name: str, columns: dict[str, str]) -> None:
    def report(call: Call, company_id: uuid.UUID) -> QuerySet[Cost, Any]:
        costs = costs_of(call, company_id)
        if "task_id" in columns.values():
            costs = reports.of_dearest_tasks(filtered(call, costs), rows_wanted(call.request, PAGE))
        return reports.grouped(costs, list(columns.values()))

    report.__name__ = f"list_costs_by_{name.replace('-', '_')}"
    report.__doc__ = f"Dearest first. Each row also has {', '.join(columns)}."
    api.get(f"{COMPANY}/costs/by-{name}", reply=serializers.CostRow, page=PAGE, filters=CostFilter)(report)


for grouping in reports.GROUPINGS.items():
    declare_report(*grouping)


@api.patch(COMPANY, body=CompanyBody, reply=CompanySerializer)
def update_company(call: Call, company_id: uuid.UUID) -> Scope:
    return services.update_company(actor=call.actor, company_id=company_id, **call.body)


@api.patch(f"{COMPANY}/budgets", body=serializers.BudgetBody, reply=CompanySerializer)
def set_company_budget(call: Call, company_id: uuid.UUID) -> Scope:
    return services.set_budget(actor=call.actor, scope=call.actor.get(Company, company_id), **call.body)


@api.patch(f"{AGENT}/budgets", query=CompanyHint, body=serializers.AgentBudgetBody, reply=AgentSerializer)
def set_agent_budget(call: Call, ref: str) -> Agent:
    """Raising it resumes an agent that it had paused."""
    agent = services.set_budget(actor=call.actor, scope=named_agent(call, ref), **call.body)
    assert isinstance(agent, Agent)
    return as_seen(call, agent)


@api.patch("projects/<str:ref>/budgets", query=CompanyHint, body=serializers.BudgetBody, reply=ProjectSerializer)
def set_project_budget(call: Call, ref: str) -> Scope:
    return services.set_budget(actor=call.actor, scope=find(call.actor, Project, ref, **call.query), **call.body)


def scope_in(call: Call, company_id: uuid.UUID, scope_id: uuid.UUID, scope_type: str = "") -> Scope:
    return services.budget_scope(call.actor.get(Company, company_id).id, scope_id, scope_type)


@api.post(f"{COMPANY}/budgets/policies", body=serializers.PolicyBody, reply=serializers.BudgetPolicy)
def set_budget_policy(call: Call, company_id: uuid.UUID) -> Scope:
    scope = scope_in(call, company_id, call.body["scope_id"], call.body["scope_type"])
    return services.set_budget(actor=call.actor, scope=scope, budget_monthly_micros=call.body["amount"])


@api.get(f"{COMPANY}/budgets/overview", reply=serializers.BudgetOverview)
def get_budget_overview(call: Call, company_id: uuid.UUID) -> SimpleNamespace:
    scopes = reports.budgets_of(call.actor.get(Company, company_id))
    return SimpleNamespace(policies=scopes, active_incidents=[s for s in scopes if s.budget_status != "ok"])


@api.post(
    f"{COMPANY}/budget-incidents/<uuid:scope_id>/resolve", body=serializers.Resolution, reply=serializers.BudgetPolicy
)
def resolve_budget_incident(call: Call, company_id: uuid.UUID, scope_id: uuid.UUID) -> Scope:
    return services.resolve_incident(actor=call.actor, scope=scope_in(call, company_id, scope_id), **call.body)
