"""Sets budgets, stops runs that exceed them, and resumes agents that have money again."""

import uuid
from datetime import date
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from agents.actor import SYSTEM, Actor, service
from agents.models import LIVE_STATUSES, Agent, AgentStatus, PauseReason, Run
from agents.models.budget import BUDGET_FIELDS, exhausted, this_month
from agents.services.activity import save_and_record
from agents.services.wakes import wake
from goals.models import Project
from goals.queries import Scope
from paperclip.company.services import companies
from paperclip.company.services.agents import resume_agent, update_agent
from paperclip.costs.budgets import enforce_budget
from paperclip.costs.metering import out_of_budget
from paperclip.heartbeats.settling import settle
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.locking import in_transaction, lock_company, lock_row
from paperclip.lib.errors import Invalid
from paperclip.lib.jobs import process_each
from tasks.models import Task
from tasks.permissions import takers


@service
def set_budget(*, actor: Actor, scope: Scope, **limits: int) -> Scope:
    """`limits` are `budget_monthly_micros`, `budget_monthly_tokens` and, for an agent, `run_cap_micros`."""
    actor.require_in_scope(scope, "budget")
    actor.require_admin(scope.company_id, "set budgets")
    if isinstance(scope, Agent):
        return update_agent(actor=actor, agent_id=scope.id, **limits)
    locked: Scope = lock_row(type(scope), scope.id)
    was_exhausted = locked.is_exhausted
    locked.set(**limits)
    save_and_record(actor, f"{locked._meta.model_name}.updated", locked, limits)
    enforce_budget(locked)
    if isinstance(locked, Project) and was_exhausted and not locked.is_exhausted:
        ready = locked.tasks.filter(ready=True).select_related("assignee_agent").defer("description")
        for agent in {agent for task in ready for agent in takers(task)}:
            wake(agent, "budget_raised", by=actor)
    return locked


@service
def update_company_and_budget(*, actor: Actor, company_id: uuid.UUID, **fields: Any) -> Scope:
    """Update a company from a form or a body that has the budget among its other fields."""
    limits = take_limits(fields)
    company = companies.update_company(actor=actor, company_id=company_id, **fields)
    return set_budget(actor=actor, scope=company, **limits) if limits else company


def take_limits(fields: dict[str, Any]) -> dict[str, int]:
    return {name: fields.pop(name) for name in BUDGET_FIELDS if name in fields}


@service
def resolve_incident(*, actor: Actor, scope: Scope, action: str, amount: int = 0) -> Scope:
    """Raise a budget, or keep the pause. A raise that is too small to end the pause is refused and rolled back."""
    actor.require_admin(scope.company_id, "set budgets")
    if action == "keep_paused":
        return scope
    scope = set_budget(actor=actor, scope=scope, budget_monthly_micros=amount)
    if not scope.remaining_micros:
        raise Invalid("amount_too_low", "Give an amount, in cents, above what has been spent this month.")
    if scope.is_exhausted:
        raise Invalid("token_limit_reached", f"{scope} has run out of tokens. Raise its budgetMonthlyTokens first.")
    return scope


@compiled
def overspent_runs(month: date) -> QuerySet[Run]:
    in_exhausted_project = Task.objects.filter(
        exhausted(month, "project__"), ready=True, assignee_agent=OuterRef("agent"), checkout_run=OuterRef("id")
    )
    spent = exhausted(month, "agent__") | exhausted(month, "company__") | Exists(in_exhausted_project)
    return Run.objects.filter(spent, lease_expires_at__isnull=False, status__in=LIVE_STATUSES)


def stop_overspent_runs() -> None:
    """Stop live runs that are over a budget.

    A run's own stream does not show costs reported through the API, the costs of other runs, or a lowered budget.
    """
    process_each(overspent_runs(this_month()), stop_if_overspent)


def stop_if_overspent(run: Run) -> None:
    projects = Project.objects.filter(tasks__checkout_run=run, tasks__assignee_agent=run.agent, tasks__ready=True)
    scopes: list[Scope] = [run.agent, run.company, *projects]
    if spent := next((scope for scope in scopes if scope.is_exhausted), None):
        settle(run, out_of_budget(spent), process_gone=False)


def resume_funded_agents() -> None:
    """Resume agents whose budget is not used up any more, as happens at the start of a month."""
    paused = Agent.objects.filter(status=AgentStatus.PAUSED, pause_reason=PauseReason.BUDGET)
    funded = [agent for agent in paused if not agent.is_exhausted]
    process_each(funded, lift_budget_pause)


@in_transaction
def lift_budget_pause(agent: Agent) -> None:
    lock_company(agent.company_id)
    agent = lock_row(Agent, agent.id)  # the Board may have paused it since it was read
    if agent.status == AgentStatus.PAUSED and agent.pause_reason == PauseReason.BUDGET and not agent.is_exhausted:
        resume_agent(actor=SYSTEM, agent_id=agent.id)
