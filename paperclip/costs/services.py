"""What people and agents can ask about money: reporting a cost, and setting a budget."""

import uuid
from datetime import date, datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from agents.activity import save_and_record
from agents.actor import SYSTEM, Actor, lock_row, operation, referenced
from agents.db.compiled import by_id, compiled
from agents.db.locking import in_transaction
from agents.errors import Forbidden, Invalid, NotFound
from agents.models import LIVE_STATUSES, Agent, AgentStatus, Company, PauseReason, Run
from agents.models.budget import exhausted, this_month
from agents.wakes import wake
from goals.models import Goal, Project
from paperclip.costs.ledger import Scope, book, enforce, shares_of, tasks_of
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


def budget_scope(company_id: uuid.UUID, scope_id: uuid.UUID) -> Scope:
    for scope in (by_id(Company, scope_id), by_id(Agent, scope_id), by_id(Project, scope_id)):
        if scope and scope.company_id == company_id:
            return scope
    raise NotFound("company, agent or project")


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


@compiled
def overspent_runs(month: date) -> QuerySet[Run]:
    in_spent_project = Task.objects.filter(
        exhausted(month, "project__"), ready=True, assignee_agent=OuterRef("agent"), checkout_run=OuterRef("id")
    )
    spent = exhausted(month, "agent__") | exhausted(month, "company__") | Exists(in_spent_project)
    return Run.objects.filter(spent, lease_expires_at__isnull=False, status__in=LIVE_STATUSES)


def stop_overspent_runs() -> None:
    """Catches what a run's own stream cannot: costs reported through the API, by others, or a lowered budget."""
    for run in overspent_runs(this_month()):
        projects = Project.objects.filter(tasks__checkout_run=run, tasks__assignee_agent=run.agent, tasks__ready=True)
        scopes: list[Scope] = [run.agent, run.company, *projects]
        if spent := next((scope for scope in scopes if scope.is_exhausted), None):
            settle(run, out_of_budget(spent), process_gone=False)


def resume_funded_agents() -> None:
    """A new month lifts last month's pauses."""
    for agent in Agent.objects.filter(status=AgentStatus.PAUSED, pause_reason=PauseReason.BUDGET):
        if not agent.is_exhausted:
            resume_agent(actor=SYSTEM, agent_id=agent.id)
