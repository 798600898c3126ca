"""Paging, filters and cells that stay fast, and within the viewer's companies."""

import functools
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from agents.admin_base.site import actor_of
from agents.directory import as_uuid
from agents.models import Agent, Company

Options = list[tuple[str, str]]
NOTHING = "\N{EN DASH}"


class IdsFirstPaginator(Paginator[Any]):
    """Joins and wide columns are read for one page, not for every row that is sorted or skipped."""

    object_list: QuerySet[Any]

    def page(self, number: int | str) -> Page[Any]:
        page = super().page(number)
        assert isinstance(page.object_list, QuerySet)
        page.object_list = self.object_list.filter(pk__in=list(page.object_list.values_list("pk", flat=True)))
        return page


class LogPaginator(IdsFirstPaginator):
    """For a list that grows without end: only its first rows are counted and paged. Filters reach the rest."""

    most_counted = 10_000

    @functools.cached_property
    def count(self) -> int:
        return self.object_list.order_by().values("pk")[: self.most_counted].count()


class Filter(admin.SimpleListFilter):
    """Takes only the values that it offers."""

    column = ""

    def options(self, request: HttpRequest) -> Options:
        raise NotImplementedError

    def narrow(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(**{self.column: None if value == "none" else value})

    def lookups(self, request: HttpRequest, model_admin: Any) -> Options:
        return self.options(request)

    def has_output(self) -> bool:
        return len(self.lookup_choices) > 1 or bool(self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        value = self.value()
        if value and value not in dict(self.lookup_choices):
            raise IncorrectLookupParameters
        return self.narrow(queryset, value) if value else queryset


def filter_by(name: str, options: Callable[[HttpRequest], Options] | Options, column: str = "") -> type[Filter]:
    attributes = {
        "title": name.replace("_", " "),
        "parameter_name": name,
        "column": column or name,
        "options": lambda self, request: options(request) if callable(options) else options,
    }
    return type(f"{name}_filter", (Filter,), attributes)


def in_view(request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
    """Those of the viewer's companies, or of the one that the list is narrowed to."""
    rows = actor_of(request).scope(rows).select_related("company")
    company_id = as_uuid(request.GET.get("company", ""))
    return rows.filter(company_id=company_id) if company_id else rows


def as_options(rows: Iterable[Any], label: Callable[[Any], str] = str) -> Options:
    """Where companies mix, a name alone may not say which row is meant."""
    rows = list(rows)
    mixed = len({row.company_id for row in rows}) > 1
    return [(str(row.id), f"{label(row)} ({row.company.task_prefix})" if mixed else label(row)) for row in rows]


def company_options(request: HttpRequest) -> Options:
    companies = actor_of(request).scope(Company.objects.order_by("name"), "id")
    return [(str(pk), f"{name} ({prefix})") for pk, name, prefix in companies.values_list("id", "name", "task_prefix")]


def agent_options(request: HttpRequest) -> Options:
    return as_options(in_view(request, Agent.objects.only("name", "company__task_prefix").order_by("name")))


BY_COMPANY = filter_by("company", company_options)
BY_AGENT = filter_by("agent", agent_options)


def when(moment: datetime | None) -> str:
    if moment is None:
        return NOTHING
    now = timezone.now()
    span = timesince(min(moment, now), max(moment, now), depth=1)
    if abs(now - moment) < timedelta(minutes=1):
        text = "just now" if moment <= now else "in a moment"
    else:
        text = f"{span} ago" if moment <= now else f"in {span}"
    exact = f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, text)


def time_column(column: str, label: str, *, sortable: bool = True) -> Any:
    """For an admin class, as one of its methods."""

    def cell(model_admin: Any, row: Any) -> str:
        return when(getattr(row, column))

    return admin.display(description=label, ordering=column if sortable else None)(cell)


def badge(status: str, label: str) -> str:
    return format_html('<span class="badge is-{}">{}</span>', status, label)


def link(address: str, text: object) -> str:
    return format_html('<a href="{}">{}</a>', address, text)
