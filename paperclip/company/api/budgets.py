import uuid
from types import SimpleNamespace
from typing import Any

from agents.api.routing import AGENT, COMPANY, Call, api, named_agent
from agents.models import Agent, Company
from agents.queries import find
from agents.serializers import CompanyHint, CompanySerializer
from goals.models import Project
from goals.queries import Scope, budget_scope
from goals.serializers import ProjectSerializer
from paperclip.company.serializers import AgentSerializer, render_agent
from paperclip.company.services import budgets
from paperclip.costs import queries, serializers


@api.patch(f"{COMPANY}/budgets", body=serializers.BudgetBody, reply=CompanySerializer)
def set_company_budget(call: Call, company_id: uuid.UUID) -> Scope:
    return budgets.set_budget(actor=call.actor, scope=call.actor.get(Company, company_id), **call.body)


@api.patch(f"{AGENT}/budgets", query=CompanyHint, body=serializers.AgentBudgetBody, reply=AgentSerializer)
def set_agent_budget(call: Call, ref: str) -> dict[str, Any]:
    """Raising the budget resumes an agent that the budget had paused."""
    agent = budgets.set_budget(actor=call.actor, scope=named_agent(call, ref), **call.body)
    assert isinstance(agent, Agent)
    return render_agent(call.actor, agent)


@api.patch("projects/<str:ref>/budgets", query=CompanyHint, body=serializers.BudgetBody, reply=ProjectSerializer)
def set_project_budget(call: Call, ref: str) -> Scope:
    return budgets.set_budget(actor=call.actor, scope=find(call.actor, Project, ref, **call.query), **call.body)


def scope_in(call: Call, company_id: uuid.UUID, scope_id: uuid.UUID, scope_type: str = "") -> Scope:
    return budget_scope(call.actor.get(Company, company_id).id, scope_id, scope_type)


@api.post(f"{COMPANY}/budgets/policies", body=serializers.PolicyBody, reply=serializers.BudgetPolicy)
def set_budget_policy(call: Call, company_id: uuid.UUID) -> Scope:
    scope = scope_in(call, company_id, call.body["scope_id"], call.body["scope_type"])
    return budgets.set_budget(actor=call.actor, scope=scope, budget_monthly_micros=call.body["amount"])


@api.get(f"{COMPANY}/budgets/overview", reply=serializers.BudgetOverview)
def get_budget_overview(call: Call, company_id: uuid.UUID) -> SimpleNamespace:
    scopes = queries.budgets_of(call.actor.get(Company, company_id))
    return SimpleNamespace(policies=scopes, active_incidents=[s for s in scopes if s.budget_status != "ok"])


@api.post(
    f"{COMPANY}/budget-incidents/<uuid:scope_id>/resolve", body=serializers.Resolution, reply=serializers.BudgetPolicy
)
def resolve_budget_incident(call: Call, company_id: uuid.UUID, scope_id: uuid.UUID) -> Scope:
    return budgets.resolve_incident(actor=call.actor, scope=scope_in(call, company_id, scope_id), **call.body)
