"""Records a cost that is reported through the API."""

import uuid
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents.actor import Actor, referenced
from agents.models import Agent, Company, Run
from goals.models import Goal, Project
from paperclip.costs.ledger import book, shares_of, tasks_of
from paperclip.costs.metering import over_cap
from paperclip.costs.models import Cost
from paperclip.costs.usage import Usage
from paperclip.heartbeats.settling import settle
from paperclip.lib.db.locking import in_transaction, lock_row
from paperclip.lib.errors import Forbidden, Invalid
from tasks.models import Task
from tasks.permissions import require_reader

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
    """Record a cost.

    Unlike an agent's other writes it needs no live run, because money that is reported late is still spent.
    """
    if actor.user:
        actor.require_admin(actor.get(Company, company_id).id, "report a cost")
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
            # Ending a run locks tasks, which must not be locked after the company's row. So it follows the commit.
            transaction.on_commit(lambda: settle(run, outcome, process_gone=False), robust=True)
    return costs
