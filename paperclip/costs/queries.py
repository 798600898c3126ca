"""Adding up costs. Billed, estimated, covered and unknown stay apart in every total."""

import uuid
from dataclasses import dataclass, fields
from typing import Any

from django.db.models import Count, F, FloatField, Q, QuerySet, Sum, Value
from django.db.models.functions import Cast, Coalesce

from agents.actor import Actor
from agents.models import Agent, AgentStatus, Company
from goals.models import Project
from paperclip.costs.models import Cost
from paperclip.costs.usage import TOKEN_KINDS, Basis
from paperclip.lib.db.compiled import AnyOf
from paperclip.lib.db.fields import IdList
from paperclip.lib.money import cents, dollars

# Maps each report's name to its columns, as the key in the JSON and the lookup that gives its value.
GROUPINGS: dict[str, dict[str, str]] = {
    "agent": {"agentId": "agent_id", "agentName": "agent__name"},
    "goal": {"goalId": "goal_id", "goalTitle": "goal__title"},
    "project": {"projectId": "project_id", "projectName": "project__name"},
    "billing-code": {"billingCode": "billing_code"},
    "issue": {"issueId": "task_id", "identifier": "task__identifier", "title": "task__title"},
    "model": {"provider": "provider", "model": "model"},
    "provider": {"provider": "provider"},
    "biller": {"biller": "biller"},
    "agent-model": {"agentId": "agent_id", "agentName": "agent__name", "provider": "provider", "model": "model"},
}


@dataclass(frozen=True)
class Total:
    billed: int = 0
    estimated: int = 0
    covered_count: int = 0
    unknown_count: int = 0
    unknown_tokens: int = 0
    input: int = 0
    cached_input: int = 0
    cache_write: int = 0
    output: int = 0

    @classmethod
    def of(cls, sums: Any) -> "Total":
        """Build a total from a row that has the `SUMS`, as a mapping or as attributes."""
        values = sums if isinstance(sums, dict) else sums._asdict()
        return cls(**{field.name: int(values.get(field.name, 0)) for field in fields(cls)})

    @property
    def tokens(self) -> int:
        return self.input + self.cached_input + self.cache_write + self.output

    @property
    def micros(self) -> int | None:
        """The amount spent. It is None if something was used but no price is known."""
        spent = self.billed + self.estimated
        return None if self.unknown_count and not spent else spent

    @property
    def cents(self) -> int | None:
        return None if self.micros is None else cents(self.micros)

    def __str__(self) -> str:
        if self.micros is None:
            return "Unknown"
        if self.covered_count and not self.micros:
            return "Subscription"
        return f"{'≈ ' if self.estimated else ''}{dollars(self.micros)}{' + unknown' if self.unknown_count else ''}"


def summed(expression: Any, **only: Any) -> Coalesce:
    return Coalesce(Sum(expression, filter=Q(**only) or None), 0, output_field=Cost._meta.get_field("micros"))


ALL_TOKENS = sum(map(F, TOKEN_KINDS[1:]), F(TOKEN_KINDS[0]))
SUMS = {
    "billed": summed("micros", basis=Basis.BILLED),
    "estimated": summed("micros", basis=Basis.ESTIMATED),
    "covered_count": Count("basis", filter=Q(basis=Basis.COVERED)),
    "unknown_count": Count("basis", filter=Q(basis=Basis.UNKNOWN)),
    "unknown_tokens": summed(ALL_TOKENS, basis=Basis.UNKNOWN),
    **{kind.removesuffix("_tokens"): summed(kind) for kind in TOKEN_KINDS},
}


def total(costs: QuerySet[Cost]) -> Total:
    return Total.of(costs.aggregate(**SUMS))


def grouped(costs: QuerySet[Cost], columns: list[str]) -> QuerySet[Cost, Any]:
    """Return named rows of the columns and their `SUMS`, most expensive first."""
    rows: QuerySet[Cost, Any] = costs.values(*columns).annotate(**SUMS)
    most_expensive = (F("billed") + F("estimated")).desc()
    return rows.order_by(most_expensive, F("unknown_tokens").desc(), *columns).values_list(*columns, *SUMS, named=True)


def of_most_expensive_tasks(costs: QuerySet[Cost], wanted: int) -> QuerySet[Cost]:
    """Tasks are many, so they are ranked by two quick sums before `grouped` works out the rest.

    Floats hold every whole number of millionths up to nine billion dollars.
    """
    spent, tokens = (Cast(amount, FloatField()) for amount in ("micros", ALL_TOKENS))
    ranked = costs.values_list("task_id", flat=True).annotate(
        spent=Sum(spent, default=0.0), unknown=Sum(tokens, filter=Q(basis=Basis.UNKNOWN), default=0.0)
    )
    # The ids are sent as one parameter, because a statement can have at most 65,535.
    ids = list(ranked.order_by("-spent", "-unknown", "task_id")[:wanted])
    return costs.filter(Q(AnyOf(F("task_id"), Value(ids, IdList()))) | Q(task=None))


def visible_costs(actor: Actor, company_id: uuid.UUID) -> QuerySet[Cost]:
    """An agent sees what it and its reports spent."""
    costs = actor.scope(Cost.objects.filter(company_id=company_id))
    return costs if actor.has_full_access else costs.filter(agent_id__in=actor.require_agent().subtree_ids())


def budgets_of(company: Company) -> list[Company | Agent | Project]:
    limited = Q(budget_monthly_micros__gt=0) | Q(budget_monthly_tokens__gt=0)
    agents = company.agents.filter(limited).exclude(status=AgentStatus.TERMINATED).order_by("name")
    return [*[company] * company.has_budget, *agents, *company.projects.filter(limited).order_by("name")]


def avoided_launches(company: Company) -> int:
    """Count the wakes that found nothing to do, and so cost nothing."""
    return int(company.agents.aggregate(skipped=Sum("skipped_wakes"))["skipped"] or 0)
