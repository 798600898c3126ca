"""Keeps live runs within their budgets, by reserving money at admission and checking usage as it streams."""

import dataclasses
import uuid
from dataclasses import dataclass, field

from agents.models import Activity, Agent, Company, Run, RunStatus
from agents.outcome import Outcome, failure
from goals.models import Project
from goals.queries import Scope
from paperclip.costs.budgets import budget_usage_text
from paperclip.costs.models import Meter
from paperclip.costs.queries import Total
from paperclip.costs.usage import Usage
from paperclip.lib.db.compiled import by_id, by_ids
from paperclip.lib.db.locking import in_transaction, lock_row
from paperclip.lib.money import MICROS_PER_DOLLAR, dollars

DEFAULT_RESERVATION = MICROS_PER_DOLLAR


@dataclass(frozen=True)
class Funding:
    """What a run that is about to start may spend."""

    allowance_micros: int | None = None
    reserved_micros: int = 0
    project_ids: list[uuid.UUID] = field(default_factory=list)
    refusal: str = ""

    def reserve_for(self, run: Run) -> None:
        if self.reserved_micros:
            Meter.objects.create(
                run=run,
                company_id=run.company_id,
                agent_id=run.agent_id,
                project_ids=self.project_ids,
                reserved_micros=self.reserved_micros,
            )


def meters_under(scope: Scope, meters: list[Meter]) -> list[Meter]:
    return [meter for meter in meters if scope.id in (meter.company_id, meter.agent_id, *meter.project_ids)]


def find_funding(agent: Agent, project_id: uuid.UUID | None) -> Funding:
    """Return what a locked agent may spend, when its first task is in this project.

    If no budget applies, it takes no lock.
    """
    cap, project_ids = agent.run_cap_micros or None, [project_id] if project_id else []
    above: list[Scope] = [agent, agent.company, *by_ids(Project, project_ids)]
    if not any(scope.has_budget for scope in above):
        return Funding(cap)
    company = lock_row(Company, agent.company_id)  # This lock makes admissions and bookings run one at a time.
    meters = list(Meter.objects.filter(company=company))
    limits = [cap] if cap else []
    scopes: list[Scope] = [agent, company, *by_ids(Project, project_ids)]
    for scope in scopes:
        if scope.is_exhausted:
            return Funding(refusal=f"{scope} has used up its monthly budget: {budget_usage_text(scope)}")
        if scope.budget_monthly_micros:
            promised = sum(max(meter.reserved_micros, meter.used_micros) for meter in meters_under(scope, meters))
            limits.append(scope.remaining_micros - promised)
            if limits[-1] <= 0:
                return Funding(refusal=f"What is left of the budget of {scope} is reserved for runs under way.")
    reserved = min(cap or DEFAULT_RESERVATION, *limits) if limits else 0
    return Funding(min(limits, default=None), reserved, project_ids)


@in_transaction
def record_usage(run: Run, usages: list[Usage]) -> Outcome | None:
    """Store a live run's totals so far. Return the outcome to stop it with, if it has reached its cap or a budget."""
    run = lock_row(Run, run.id)
    if run.lease_expires_at is None:
        return None  # The run was treated as lost, and its usage has already been booked.
    meter = by_id(Meter, run.id) or Meter(run=run, company_id=run.company_id, agent_id=run.agent_id)
    meter.project_ids = projects_worked_on(run) or meter.project_ids
    meter.reports = [dataclasses.asdict(usage) for usage in usages]
    meter.used_micros = sum(usage.spent_micros for usage in usages)
    meter.used_tokens = sum(usage.tokens for usage in usages)
    meter.save()
    return over_cap(run, meter.used_micros) or over_budget(run, meter)


def projects_worked_on(run: Run) -> list[uuid.UUID]:
    """Return the projects of the tasks that the run checked out.

    Reviews and answers continue in an exhausted project.
    """
    taken = Activity.objects.filter(run=run, action="issue.checked_out").values("entity_id")
    return list(Project.objects.filter(tasks__id__in=taken).values_list("id", flat=True).distinct())


def over_cap(run: Run, unbooked_micros: int = 0) -> Outcome | None:
    """Return a failure if the run has reached its cap.

    A task that is too big then trips a breaker, and stops spending.
    """
    cap, spent = run.agent.run_cap_micros, (Total.of(run.usage).micros or 0) + unbooked_micros
    if cap and spent >= cap:
        return failure("run_cap_reached", f"It spent {dollars(spent)}, and one run may spend {dollars(cap)}.")
    return None


def over_budget(run: Run, meter: Meter) -> Outcome | None:
    scopes: list[Scope] = [run.agent, run.company, *by_ids(Project, meter.project_ids)]
    scopes = [scope for scope in scopes if scope.has_budget]
    meters = list(Meter.objects.filter(company_id=run.company_id)) if scopes else []
    for scope in scopes:
        live = meters_under(scope, meters)
        # A run that spans projects is shared among them, as it will be when it is booked.
        parts = [len(meter.project_ids) if isinstance(scope, Project) else 1 for meter in live]
        micros = sum(meter.used_micros // part for meter, part in zip(live, parts, strict=True))
        tokens = sum(meter.used_tokens // part for meter, part in zip(live, parts, strict=True))
        if scope.percent_used(micros, tokens) >= 100:
            return out_of_budget(scope)
    return None


def out_of_budget(scope: Scope) -> Outcome:
    return Outcome(RunStatus.CANCELLED, "over_budget", f"{scope} has used up its monthly budget.")
