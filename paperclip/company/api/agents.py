import uuid
from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import django_filters
from django.db.models import QuerySet

from agents.api.routing import AGENT, COMPANY, Call, api, named_agent
from agents.models import Agent, AgentStatus, Company, Role
from agents.serializers import CompanyHint
from paperclip.approvals.models import Approval
from paperclip.company.serializers import AgentBody, AgentSerializer, Hire, HireBody, Me, OrgNode, render_agent
from paperclip.company.services import agents
from paperclip.lib.rest.lists import IdOrNull, OneOf


class AgentFilter(django_filters.FilterSet):
    status = OneOf(choices=[choice for choice in AgentStatus.choices if choice[0] != AgentStatus.TERMINATED])
    role = OneOf(choices=Role.choices)
    reportsTo = IdOrNull("reports_to_id")

    class Meta:
        model = Agent
        fields: list[str] = []


def employed_agents(call: Call, company_id: uuid.UUID) -> QuerySet[Agent]:
    return call.actor.get(Company, company_id).agents.exclude(status=AgentStatus.TERMINATED).order_by("id")


@api.get("agents/me", reply=Me)
def get_me(call: Call) -> dict[str, Any]:
    return render_agent(call.actor, call.actor.require_agent(), Me)


@api.get(
    f"{COMPANY}/agents",
    reply=AgentSerializer,
    page=500,
    filters=AgentFilter,
    render_row=lambda call, agent: render_agent(call.actor, agent),
)
def list_agents(call: Call, company_id: uuid.UUID) -> QuerySet[Agent]:
    """Terminated agents are left out."""
    return employed_agents(call, company_id)


@api.get(f"{COMPANY}/org", reply=OrgNode, many=True)
def get_org_chart(call: Call, company_id: uuid.UUID) -> list[dict[str, Any]]:
    reports: dict[uuid.UUID | None, list[dict[str, Any]]] = defaultdict(list)
    for node in employed_agents(call, company_id).values("id", "name", "role", "status", "reports_to_id"):
        row: dict[str, Any] = {**node, "reports": reports[node["id"]]}
        reports[row.pop("reports_to_id")].append(row)
    return reports[None]


@api.post(f"{COMPANY}/agents", body=AgentBody, reply=AgentSerializer, status=201)
def create_agent(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    """A hire by an agent is `pending_approval` until the Board approves it."""
    return render_agent(call.actor, agents.hire_agent(actor=call.actor, company_id=company_id, **call.body))


@api.post(f"{COMPANY}/agent-hires", body=HireBody, reply=Hire, status=201)
def hire_agent(call: Call, company_id: uuid.UUID) -> SimpleNamespace:
    """The same as creating an agent. The source tasks of an agent's hire wait for the Board's decision."""
    agent = create_agent(call, company_id)
    return SimpleNamespace(agent=agent, approval=Approval.objects.filter(subject_id=agent["id"]).first())


@api.get(AGENT, query=CompanyHint, reply=Me)
def get_agent(call: Call, ref: str) -> dict[str, Any]:
    """`ref` is an id or a URL key."""
    return render_agent(call.actor, named_agent(call, ref), Me)


@api.patch(AGENT, query=CompanyHint, body=AgentBody, reply=AgentSerializer)
def update_agent(call: Call, ref: str) -> dict[str, Any]:
    """`adapterConfig` is merged by key, and null removes one. `runtimeConfig.heartbeat` is replaced."""
    return render_agent(
        call.actor, agents.update_agent(actor=call.actor, agent_id=named_agent(call, ref).id, **call.body)
    )


@api.post(f"{AGENT}/pause", query=CompanyHint, reply=AgentSerializer)
def pause_agent(call: Call, ref: str) -> dict[str, Any]:
    """Also cancels its live run."""
    return render_agent(call.actor, agents.pause_agent(actor=call.actor, agent_id=named_agent(call, ref).id))


@api.post(f"{AGENT}/resume", query=CompanyHint, reply=AgentSerializer)
def resume_agent(call: Call, ref: str) -> dict[str, Any]:
    return render_agent(call.actor, agents.resume_agent(actor=call.actor, agent_id=named_agent(call, ref).id))


@api.post(f"{AGENT}/approve", query=CompanyHint, reply=AgentSerializer)
def approve_hire(call: Call, ref: str) -> dict[str, Any]:
    """To turn a hire down, terminate it."""
    return render_agent(call.actor, agents.approve_hire(actor=call.actor, agent_id=named_agent(call, ref).id))


@api.post(f"{AGENT}/terminate", query=CompanyHint, reply=AgentSerializer)
def terminate_agent(call: Call, ref: str) -> dict[str, Any]:
    """Its tasks, reviews and reports go to its manager."""
    return render_agent(call.actor, agents.terminate_agent(actor=call.actor, agent_id=named_agent(call, ref).id))
