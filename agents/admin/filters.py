"""Admin list filters that offer only the viewer's companies and their rows."""

from collections.abc import Callable, Iterable
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from agents.actor import actor_of
from agents.models import Agent, Company
from paperclip.lib.admin.filters import Options, filter_by
from paperclip.lib.text import as_uuid


def in_visible_companies(request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
    """Keep the rows of the viewer's companies, or of the one company that the list is filtered by."""
    rows = actor_of(request).scope(rows).select_related("company")
    company_id = as_uuid(request.GET.get("company", ""))
    # A row that another filter has chosen stays on offer. Otherwise Django would clear every filter.
    chosen = Q(id__in=[pk for pk in map(as_uuid, request.GET.dict().values()) if pk])
    return rows.filter(Q(company_id=company_id) | chosen) if company_id else rows


def as_options(rows: Iterable[Any], label: Callable[[Any], str] = str) -> Options:
    """Return the rows as options. If they are from several companies, each label also has its company's prefix."""
    rows = list(rows)
    mixed = len({row.company_id for row in rows}) > 1
    return [(str(row.id), f"{label(row)} ({row.company.task_prefix})" if mixed else label(row)) for row in rows]


def company_options(request: HttpRequest) -> Options:
    companies = actor_of(request).scope(Company.objects.order_by("name"), "id")
    return [(str(pk), f"{name} ({prefix})") for pk, name, prefix in companies.values_list("id", "name", "task_prefix")]


def agent_options(request: HttpRequest) -> Options:
    return as_options(
        in_visible_companies(request, Agent.objects.only("name", "company__task_prefix").order_by("name"))
    )


BY_COMPANY = filter_by("company", company_options)
BY_AGENT = filter_by("agent", agent_options)
