"""Finds agents, Board members and other named rows, and gives rows unique names."""

import itertools
import uuid
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q, QuerySet

from agents.actor import Actor, referenced, unknown_reference
from agents.models import UNEMPLOYED, Agent, AgentStatus, CompanyStatus, Member, MemberRole
from paperclip.lib.errors import Conflict, Invalid, NotFound
from paperclip.lib.text import as_uuid, slug

M = TypeVar("M", bound=models.Model)
# Agents that a worker could launch now.
LAUNCHABLE = Q(status=AgentStatus.IDLE, company__status=CompanyStatus.ACTIVE) & ~Q(adapter_type="external")


def find(actor: Actor, model: type[M], ref: str, company_id: uuid.UUID | None = None) -> M:
    if pk := as_uuid(ref):
        return actor.get(model, pk)
    what = str(model._meta.verbose_name)
    rows = actor.scope(model._default_manager.filter(url_key=slug(ref)))
    found = list((rows.filter(company_id=company_id) if company_id else rows)[:2])
    if len(found) > 1:
        raise Invalid("company_required", f"Several companies have this {what}. Add ?companyId=.")
    if not found:
        raise NotFound(what)
    return found[0]


def employed_agent(company_id: uuid.UUID, ref: str | uuid.UUID) -> Agent:
    """Return the agent with this id or URL key. It is to get work or reports, so it must be employed."""
    pk = as_uuid(ref)
    keyed = Agent.objects.filter(company_id=company_id, url_key=slug(str(ref))) if pk is None else None
    agent = referenced(Agent, company_id, pk) if keyed is None else keyed.first()
    if agent is None:
        raise unknown_reference(Agent, ref)
    if agent.status in UNEMPLOYED:
        raise Conflict("agent_inactive", f"{agent} is {agent.get_status_display().lower()}. Choose another agent.")
    return agent


def set_unique_name(row: Any, name: str) -> None:
    """Set the row's name and URL key. A name in use becomes “Name 2”. The caller holds the company's lock."""
    stem = slug(name)
    # These keys would be mistaken for another route or for an id.
    if not stem or stem in ("me", "new") or as_uuid(stem):
        stem = f"{row._meta.model_name}-{stem}".strip("-")
    others = type(row).objects.filter(company_id=row.company_id, url_key__startswith=stem).exclude(id=row.id)
    taken = dict(others.values_list("url_key", "name"))
    number = next(n for n in itertools.count(1) if (stem if n == 1 else f"{stem}-{n}") not in taken)
    row.url_key = stem if number == 1 else f"{stem}-{number}"
    clashes = number > 1 and slug(name) != ""
    room = row._meta.get_field("name").max_length - 8
    row.name = f"{name[:room]} {number}" if clashes else name


def board_of(company_id: uuid.UUID, role: MemberRole = MemberRole.MEMBER) -> QuerySet[User]:
    """Return the people with at least this role. By default, they are those who can be given work."""
    members = Member.objects.filter(company_id=company_id, role__in=role.and_above()).values("user_id")
    return User.objects.filter(Q(id__in=members) | Q(is_superuser=True), is_active=True).order_by("id")


def board_member(company_id: uuid.UUID, user_id: int | str) -> User:
    """Return the Board member that an id in a request's body names."""
    user = board_of(company_id).filter(id=user_id).first()
    if user is None:
        raise unknown_reference(Member, user_id)
    return user
