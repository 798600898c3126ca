import uuid
from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import django_filters
from django.db.models import Q, QuerySet, Value

from agents.api.routing import AGENT, COMPANY, Call, api, named_agent
from agents.models import Agent, AgentStatus, Company, Role
from agents.serializers import CompanyHint
from paperclip.approvals.models import Approval
from paperclip.company.serializers import AgentBody, AgentSerializer, Hire, HireBody, Me, OrgNode
from paperclip.company.services import agents
from paperclip.lib.rest.lists import IdOrNull, OneOf
from paperclip.lib.rest.serializers import extended


class AgentFilter(django_filters.FilterSet):
    status = OneOf(choices=[choice for choice in AgentStatus.choices if choice[0] != AgentStatus.TERMINATED])
    role = OneOf(choices=Role.choices)
    reportsTo = IdOrNull("reports_to_id")

    class Meta:
        model = Agent
        fields: list[str] = []


def as_seen(call: Call, agent: Agent) -> Agent:
    return extended(agent, shows_config=call.actor.agent_id in (None, agent.id))


def employed_agents(call: Call, company_id: uuid.UUID) -> QuerySet[Agent]:
    return call.actor.get(Company, company_id).agents.exclude(status=AgentStatus.TERMINATED).order_by("id")


@api.get("agents/me", reply=Me)
def get_me(call: Call) -> Agent:
    return as_seen(call, call.actor.require_agent())


@api.get(f"{COMPANY}/agents", reply=AgentSerializer, page=500, filters=AgentFilter)
def list_agents(call: Call, company_id: uuid.UUID) -> QuerySet[Agent]:
    """Without terminated agents."""
    me = call.actor.agent_id
    return employed_agents(call, company_id).annotate(shows_config=Q(id=me) if me else Value(True))


@api.get(f"{COMPANY}/org", reply=OrgNode, many=True)
def get_org_chart(call: Call, company_id: uuid.UUID) -> list[dict[str, Any]]:
    reports: dict[uuid.UUID | None, list[dict[str, Any]]] = defaultdict(list)
    for node in employed_agents(call, company_id).values("id", "name", "role", "status", "reports_to_id"):
        row: dict[str, Any] = {**node, "reports": reports[node["id"]]}
        reports[row.pop("reports_to_id")].append(row)
    return reports[None]


@api.post(f"{COMPANY}/agents", body=AgentBody, reply=AgentSerializer, status=201)
def create_agent(call: Call, company_id: uuid.UUID) -> Agent:
    """A hire by an agent is `pending_approval` until the Board approves it."""
    return as_seen(call, agents.hire_agent(actor=call.actor, company_id=company_id, **call.body))


@api.post(f"{COMPANY}/agent-hires", body=HireBody, reply=Hire, status=201)
def hire_agent(call: Call, company_id: uuid.UUID) -> SimpleNamespace:
    """As creating an agent. The source tasks of an agent's hire wait for the Board's decision."""
    agent = create_agent(call, company_id)
    return SimpleNamespace(agent=agent, approval=Approval.objects.filter(subject_id=agent.id).first())


@api.get(AGENT, query=CompanyHint, reply=Me)
def get_agent(call: Call, ref: str) -> Agent:
    """`ref` is an id or a URL key."""
    return as_seen(call, named_agent(call, ref))


@api.patch(AGENT, query=CompanyHint, body=AgentBody, reply=AgentSerializer)
def update_agent(call: Call, ref: str) -> Agent:
    """`adapterConfig` is merged by key, and null removes one. `runtimeConfig.heartbeat` is replaced."""
    return as_seen(call, agents.update_agent(actor=call.actor, agent_id=named_agent(call, ref).id, **call.body))


@api.post(f"{AGENT}/pause", query=CompanyHint, reply=AgentSerializer)
def pause_agent(call: Call, ref: str) -> Agent:
    """Also cancels its live run."""
    return as_seen(call, agents.pause_agent(actor=call.actor, agent_id=named_agent(call, ref).id))


@api.post(f"{AGENT}/resume", query=CompanyHint, reply=AgentSerializer)
def resume_agent(call: Call, ref: str) -> Agent:
    return as_seen(call, agents.resume_agent(actor=call.actor, agent_id=named_agent(call, ref).id))


@api.post(f"{AGENT}/approve", query=CompanyHint, reply=AgentSerializer)
def approve_hire(call: Call, ref: str) -> Agent:
    """To turn a hire down, terminate it."""
    return as_seen(call, agents.approve_hire(actor=call.actor, agent_id=named_agent(call, ref).id))


@api.post(f"{AGENT}/terminate", query=CompanyHint, reply=AgentSerializer)
def terminate_agent(call: Call, ref: str) -> Agent:
    """Its tasks, reviews and reports go to its manager."""
    return as_seen(call, agents.terminate_agent(actor=call.actor, agent_id=named_agent(call, ref).id))
