"""An agent's inbox: the tasks that it can act on now, in the order to take them. The scheduler uses it too."""

import uuid
from datetime import date
from typing import TYPE_CHECKING, Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from django.db.models.functions import Least

from agents.actor import Actor
from agents.models import Agent
from agents.models.budget import this_month
from goals.queries import exhausted_projects
from paperclip.lib.db.compiled import AnyOf, HiddenFromPlanner, compiled
from tasks.models import ESCALATED, OPEN, Dependency, Mention, Task
from tasks.models.inbox_order import ACTIONS, HELP_ORDER, HELP_RANK, WITHIN_ACTION, WORK_ORDER, WORK_RANK

INBOX_LIMIT = 100
TAKING_ACTIONS = ("continue", "resume", "start")  # These actions begin with a checkout.
SHOWN_COLUMNS = [
    *["identifier", "title", "status", "priority", "project_id", "goal_id", "parent_id", "updated_at"],
    *["assignee_agent_id", "checkout_run_id", "blocked_reason"],
]

if TYPE_CHECKING:

    class InboxItem(Task):
        action_rank: int
        mentioned: bool
        open_blocker_ids: list[uuid.UUID]

else:
    InboxItem = Task


def action_of(item: InboxItem) -> str:
    return ACTIONS[item.action_rank]


def inbox_conditions(agent_id: Any, company_id: Any) -> tuple[Q, Q, Q]:
    """Match tasks assigned, offered and escalated to the agent.

    Each condition has a small index, without closed tasks.
    """
    return (
        Q(ready=True, assignee_agent_id=agent_id, company_id=company_id),
        Q(AnyOf(agent_id, F("offered_to_ids")), ready=True, assignee_agent=None, company_id=company_id),
        Q(waiting_agent_id=agent_id, waiting_reason__in=ESCALATED, company_id=company_id),
    )


def unseen_mentions(agent_id: Any) -> QuerySet[Mention]:
    return Mention.objects.filter(agent_id=agent_id, shown_to_run=None)


def has_empty_inbox() -> Q:
    """Match agents whose inbox is empty. This ignores project budgets, which can also empty an inbox."""
    sources = [Task.objects.filter(claim) for claim in inbox_conditions(OuterRef("id"), OuterRef("company_id"))]
    return Q(*(~Exists(rows) for rows in (*sources, unseen_mentions(OuterRef("id")))))


@compiled
def inbox_items(agent_id: Any, company_id: Any, month: date) -> QuerySet[Task]:
    agent_id, company_id = HiddenFromPlanner(agent_id), HiddenFromPlanner(company_id)
    funded = Q(~Exists(exhausted_projects(company_id, month).filter(id=OuterRef("project_id"))))
    assigned, offered, escalated = inbox_conditions(agent_id, company_id)
    assigned, offered, mentions = assigned & funded, offered & funded, unseen_mentions(agent_id)
    # Their indexes are in this order, so a long queue costs no more than a full inbox.
    sources = [
        Task.objects.filter(source).order_by(*order).values("id")[:INBOX_LIMIT]
        for source, order in [(assigned, WORK_ORDER), (offered, WORK_ORDER), (escalated, HELP_ORDER)]
    ]
    # PostgreSQL's LEAST ignores a null, so the earliest action that applies wins.
    as_work, as_help = Case(When(assigned | offered, then=WORK_RANK)), Case(When(escalated, then=HELP_RANK))
    rank = Least(as_work, as_help, ACTIONS.index("reply"))
    blockers = Dependency.objects.filter(task_id=OuterRef("id"), blocker__status__in=OPEN).values("blocker_id")
    return (
        Task.objects.filter(AnyOf(F("id"), ArraySubquery(mentions.values("task_id").union(*sources, all=True))))
        .annotate(action_rank=rank, mentioned=Exists(mentions.filter(task_id=OuterRef("id"))))
        .annotate(open_blocker_ids=ArraySubquery(blockers))
        .only(*SHOWN_COLUMNS)
        .order_by("action_rank", *WITHIN_ACTION)[:INBOX_LIMIT]
    )


def inbox_of(agent: Agent) -> list[InboxItem]:
    return inbox_items(agent.id, agent.company_id, this_month())  # type: ignore[return-value]


def show_inbox(actor: Actor) -> list[InboxItem]:
    """Return the inbox for the agent itself. If it has a live run, the mentions are marked as shown."""
    agent = actor.require_agent()
    inbox = inbox_of(agent)
    if actor.run and actor.run.may_write and (seen := [item.id for item in inbox if item.mentioned]):
        unseen_mentions(agent.id).filter(task_id__in=seen).update(shown_to_run=actor.run)
    return inbox
