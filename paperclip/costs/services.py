"""What people and agents can ask about money: reporting a cost, and setting a budget."""

import uuid
from datetime import date, datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from agents import board
from agents.activity import save_and_record
from agents.actor import SYSTEM, Actor, lock_row, operation, referenced
from agents.db.compiled import by_id, compiled
from agents.db.locking import in_transaction, lock_company
from agents.errors import Forbidden, Invalid, NotFound
from agents.models import LIVE_STATUSES, Agent, AgentStatus, Company, PauseReason, Run
from agents.models.budget import BUDGET_FIELDS, exhausted, this_month
from agents.sweeps import attend_each
from agents.wakes import wake
from goals import services as projects
from goals.models import Goal, Project
from paperclip.costs.budgets import Scope, enforce
from paperclip.costs.ledger import book, shares_of, tasks_of
from paperclip.costs.metering import out_of_budget, over_cap
from paperclip.costs.models import Cost
from paperclip.costs.usage import Usage
from paperclip.heartbeats.settling import settle
from paperclip.staffing.services import resume_agent, update_agent
from tasks.models import Task
from tasks.permissions import require_reader, takers

CLOCK_SKEW = timedelta(minutes=5)


@in_transaction
def record_cost(
    *,
    actor: Actor,
    company_id: uuid.UUID,
    usage: Usage,
    agent_id: uuid.UUID | None = None,
    run_id: uuid.UUID | None = None,
    task_id: uuid.UUID | None = None,
    occurred_at: datetime | None = None,
    **given: Any,
) -> list[Cost]:
    """The one write of an agent's that needs no live run: the money is spent whether or not it is reported late."""
    actor.get(Company, company_id)
    if actor.agent and agent_id not in (None, actor.agent.id):
        raise Forbidden("not_you", "You can report only your own costs.")
    payer = referenced(Agent, company_id, agent_id or actor.agent_id)
    if payer is None:
        raise Invalid("agent_required", "Say which agent spent it, as agentId.")
    if occurred_at and occurred_at > timezone.now() + CLOCK_SKEW:
        raise Invalid("in_the_future", "occurredAt is in the future. Send the time in UTC.")
    run = referenced(Run, company_id, run_id or actor.run_id)
    if run and run.agent_id != payer.id:
        raise Invalid("unknown_run", f"That run is not a run of {payer}.")
    referenced(Goal, company_id, given.get("goal_id"))
    referenced(Project, company_id, given.get("project_id"))
    if task := referenced(Task, company_id, task_id):
        require_reader(actor, task)

    agent = lock_row(Agent, payer.id)
    run = lock_row(Run, run.id) if run else None
    tasks = [task] if task else tasks_of(run.id) if run else []
    stated = {name: value for name, value in given.items() if value}
    costs = shares_of(usage, agent, tasks, occurred_at=occurred_at or timezone.now(), **stated)
    book(agent, run, costs)
    if run:
        run.save_changes()
        if not run.has_ended and (outcome := over_cap(run)):
            # Afterwards: ending a run locks tasks, which must not follow the company's row.
            transaction.on_commit(lambda: settle(run, outcome, process_gone=False), robust=True)
    return costs


def budget_scope(company_id: uuid.UUID, scope_id: uuid.UUID, scope_type: str = "") -> Scope:
    for scope in (by_id(Company, scope_id), by_id(Agent, scope_id), by_id(Project, scope_id)):
        if scope and scope.company_id == company_id and scope_type in ("", scope._meta.model_name):
            return scope
    raise NotFound(scope_type or "company, agent or project")


@operation
def set_budget(*, actor: Actor, scope: Scope, **limits: int) -> Scope:
    """`limits` are `budget_monthly_micros`, `budget_monthly_tokens` and, for an agent, `run_cap_micros`."""
    actor.claim(scope, "budget")
    actor.require_board("set budgets")
    if isinstance(scope, Agent):
        return update_agent(actor=actor, agent_id=scope.id, **limits)
    locked: Scope = lock_row(type(scope), scope.id)
    was_exhausted = locked.is_exhausted
    locked.set(**limits)
    save_and_record(actor, f"{locked._meta.model_name}.updated", locked, limits)
    enforce(locked)
    if isinstance(locked, Project) and was_exhausted and not locked.is_exhausted:
        ready = locked.tasks.filter(ready=True).select_related("assignee_agent").defer("description")
        for agent in {agent for task in ready for agent in takers(task)}:
            wake(agent, "budget_raised", by=actor)
    return locked


@operation
def update_company(*, actor: Actor, company_id: uuid.UUID, **fields: Any) -> Scope:
    """For a form or a body that has the budget among its other fields."""
    limits = take_limits(fields)
    company = board.update_company(actor=actor, company_id=company_id, **fields)
    return set_budget(actor=actor, scope=company, **limits) if limits else company


@operation
def update_project(*, actor: Actor, project_id: uuid.UUID, **fields: Any) -> Scope:
    """As `update_company`."""
    limits = take_limits(fields)
    project = projects.update_project(actor=actor, project_id=project_id, **fields)
    return set_budget(actor=actor, scope=project, **limits) if limits else project


def take_limits(fields: dict[str, Any]) -> dict[str, int]:
    return {name: fields.pop(name) for name in BUDGET_FIELDS if name in fields}


@operation
def resolve_incident(*, actor: Actor, scope: Scope, action: str, amount: int = 0) -> Scope:
    """A raise that would leave it stopped is refused, and undone."""
    actor.require_board("set budgets")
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
    in_spent_project = Task.objects.filter(
        exhausted(month, "project__"), ready=True, assignee_agent=OuterRef("agent"), checkout_run=OuterRef("id")
    )
    spent = exhausted(month, "agent__") | exhausted(month, "company__") | Exists(in_spent_project)
    return Run.objects.filter(spent, lease_expires_at__isnull=False, status__in=LIVE_STATUSES)


def stop_overspent_runs() -> None:
    """Catches what a run's own stream cannot: costs reported through the API, by others, or a lowered budget."""
    attend_each(overspent_runs(this_month()), stop_if_overspent)


def stop_if_overspent(run: Run) -> None:
    projects = Project.objects.filter(tasks__checkout_run=run, tasks__assignee_agent=run.agent, tasks__ready=True)
    scopes: list[Scope] = [run.agent, run.company, *projects]
    if spent := next((scope for scope in scopes if scope.is_exhausted), None):
        settle(run, out_of_budget(spent), process_gone=False)


def resume_funded_agents() -> None:
    """A new month lifts last month's pauses."""
    paused = Agent.objects.filter(status=AgentStatus.PAUSED, pause_reason=PauseReason.BUDGET)
    funded = [agent for agent in paused if not agent.is_exhausted]
    attend_each(funded, lift_budget_pause)


@in_transaction
def lift_budget_pause(agent: Agent) -> None:
    lock_company(agent.company_id)
    agent = lock_row(Agent, agent.id)  # the Board may have paused it since it was read
    if agent.status == AgentStatus.PAUSED and agent.pause_reason == PauseReason.BUDGET and not agent.is_exhausted:
        resume_agent(actor=SYSTEM, agent_id=agent.id)
