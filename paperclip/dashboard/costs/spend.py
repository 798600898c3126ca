"""The figures behind every page that shows money."""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet

from agents.models import Agent, AgentStatus, Run
from agents.models.budget import month_start
from goals.queries import Scope
from paperclip.costs.models import Cost, Meter
from paperclip.costs.queries import Total, grouped, total
from paperclip.costs.usage import Basis, Usage
from paperclip.dashboard.viewer import Viewer


def combined(totals: Iterable[Total]) -> Total:
    return Total(*map(sum, zip(*(vars(one).values() for one in totals), strict=True)))


def months_costs(viewer: Viewer) -> QuerySet[Cost]:
    return viewer.company.costs.filter(occurred_at__gte=month_start())


@dataclass
class Budget:
    """A scope's own counter cannot tell an unknown cost from none, so `spent` comes from the month's costs."""

    scope: Scope
    spent: Total

    @property
    def kind(self) -> str:
        return str(self.scope._meta.verbose_name).capitalize()

    @property
    def run_cap(self) -> int:
        return self.scope.run_cap_micros if isinstance(self.scope, Agent) else 0

    @property
    def is_set(self) -> bool:
        return self.scope.has_budget or bool(self.run_cap)

    @property
    def percent(self) -> int | None:
        """The percentage used. It is None if there is no limit, or no known amount to compare with it."""
        is_measured = self.scope.budget_monthly_tokens or (self.scope.has_budget and self.spent.micros is not None)
        return self.scope.percent_used() if is_measured else None

    @property
    def filled(self) -> int:
        return min(self.percent or 0, 100)

    @property
    def misses_costs(self) -> bool:
        return bool(self.spent.unknown_count) and self.is_set and not self.scope.budget_monthly_tokens


def budgets(viewer: Viewer) -> list[Budget]:
    """Return the budgets of the company, its current agents and its projects, including those with no limit."""
    parts: dict[uuid.UUID, list[Total]] = defaultdict(list)
    for row in grouped(months_costs(viewer), ["agent_id", "project_id"]):
        for scope_id in (viewer.company.id, row.agent_id, row.project_id):
            parts[scope_id].append(Total.of(row))
    agents = [agent for agent in viewer.agents.values() if agent.status != AgentStatus.TERMINATED]
    scopes: list[Scope] = [viewer.company, *agents, *viewer.projects.values()]
    return [Budget(scope, combined(parts[scope.id])) for scope in scopes]


def budget_of(viewer: Viewer, scope: Scope) -> Budget:
    return Budget(scope, total(months_costs(viewer).filter(**{f"{scope._meta.model_name}_id": scope.id})))


def total_of(usage: Usage) -> Total:
    basis, _ = usage.priced()
    return Total(
        billed=usage.spent_micros * (basis == Basis.BILLED),
        estimated=usage.spent_micros * (basis == Basis.ESTIMATED),
        covered_count=int(basis == Basis.COVERED),
        unknown_count=int(basis == Basis.UNKNOWN),
        unknown_tokens=usage.tokens * (basis == Basis.UNKNOWN),
        input=usage.input_tokens,
        cached_input=usage.cached_input_tokens,
        cache_write=usage.cache_write_tokens,
        output=usage.output_tokens,
    )


def spent_by(run: Run) -> Total:
    """Return the run's booked costs, plus what a live run has streamed so far."""
    streamed = [usage for meter in Meter.objects.filter(run=run) for usage in meter.usages]
    return combined([Total.of(run.usage), *map(total_of, streamed)])
