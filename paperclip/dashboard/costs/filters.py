"""The period and the filters in the Costs page's address. Days are in UTC, so that a month is a budget's month."""

from datetime import UTC, date, datetime, time, timedelta

import django_filters
from django import forms
from django.db.models import QuerySet
from django.utils import timezone

from agents.models.budget import this_month
from paperclip.costs.models import Cost
from paperclip.dashboard.filters import NONE, GoalFilter
from paperclip.lib.forms import Choices

Span = tuple[date | None, date | None]
PERIODS = [("last-month", "Last month"), ("7d", "Last 7 days"), ("30d", "Last 30 days"), ("all", "All time")]


def span_of(period: str) -> Span:
    today, month, day = timezone.now().date(), this_month(), timedelta(days=1)
    spans: dict[str, Span] = {
        "": (month, (month + 31 * day).replace(day=1) - day),
        "last-month": ((month - day).replace(day=1), month - day),
        "7d": (today - 6 * day, today),
        "30d": (today - 29 * day, today),
        "all": (None, None),
    }
    return spans[period]


class PeriodForm(forms.Form):
    def clean(self) -> None:
        first, last = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if first and last and last < first:
            self.add_error("until", "It is before the first day.")


class SpendFilter(GoalFilter):
    period = django_filters.ChoiceFilter(method="by_span", choices=PERIODS, label="Period")
    since = django_filters.DateFilter(method="by_span", label="First day")
    until = django_filters.DateFilter(method="by_span", label="Last day")
    agent = django_filters.ChoiceFilter(label="Agent")
    project = django_filters.ChoiceFilter(label="Project", null_value=NONE)
    billing_code = django_filters.CharFilter(lookup_expr="iexact", label="Billing code", max_length=200)
    task = django_filters.CharFilter("task_id", method="of_task", label="Task", max_length=24)

    class Meta:
        form = PeriodForm

    def choices(self) -> dict[str, Choices]:
        agents = [(str(pk), agent.name) for pk, agent in self.viewer.agents.items()]
        return super().choices() | {"agent": agents, "project": [*self.viewer.project_choices, (NONE, "No project")]}

    @property
    def span(self) -> Span:
        """The first and the last day. Days that were typed override a named period."""
        asked = self.form.cleaned_data if self.is_valid() else {}
        typed = asked.get("since"), asked.get("until")
        return typed if any(typed) else span_of(asked.get("period", ""))

    def filter_queryset(self, queryset: QuerySet[Cost]) -> QuerySet[Cost]:
        costs: QuerySet[Cost] = super().filter_queryset(queryset)
        first, last = self.span
        costs = costs.filter(occurred_at__gte=datetime.combine(first, time.min, UTC)) if first else costs
        return costs.filter(occurred_at__lte=datetime.combine(last, time.max, UTC)) if last else costs

    def by_span(self, costs: QuerySet[Cost], name: str, value: object) -> QuerySet[Cost]:
        """Do nothing. `filter_queryset` applies these three fields as one span, even when all are empty."""
        return costs
