"""One choice stands for a task's agent, person or offer: `agent:ID`, `user:ID`, `offer`, or nothing."""

import uuid
from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet

from agents.actor import person_name
from agents.admin_base.lists import Options, as_options
from agents.board import board_of
from agents.errors import Invalid
from agents.models import Agent, AgentStatus
from tasks.models import Task

OFFER = "offer"
NOBODY = ("", "Nobody")


def assignee_options(company_ids: Collection[uuid.UUID]) -> Options:
    """Who can be given work. Of people, only those on every one of these Boards."""
    employed = Agent.objects.exclude(status__in=[AgentStatus.TERMINATED, AgentStatus.PENDING_APPROVAL])
    agents = employed.filter(company_id__in=company_ids).select_related("company").order_by("name")
    named = as_options(agents.only("name", "status", "company__task_prefix"), name_agent)
    people: QuerySet[Any] | None = None
    for company_id in company_ids:
        people = board_of(company_id) if people is None else people & board_of(company_id)
    return [
        *[(f"agent:{pk}", name) for pk, name in named],
        *[(f"user:{user.id}", f"{person_name(user)} (Board)") for user in people or ()],
    ]


def name_agent(agent: Agent) -> str:
    return agent.name if agent.can_run else f"{agent} ({agent.get_status_display().lower()})"


def current_assignee(task: Task) -> tuple[str, str]:
    if task.assignee_agent:
        return f"agent:{task.assignee_agent_id}", name_agent(task.assignee_agent)
    if task.assignee_user:
        return f"user:{task.assignee_user_id}", f"{person_name(task.assignee_user)} (Board)"
    return (OFFER, f"Offered to {len(task.offered_to_ids)}") if task.offered_to_ids else NOBODY


def assignment_fields(choice: str) -> dict[str, Any]:
    """The service checks that the id is one of the task's company."""
    kind, _, pk = choice.partition(":")
    if kind == "agent" and pk:
        return {"assignee_agent_id": pk}
    if kind == "user" and pk.isdecimal() and len(pk) < 10:
        return {"assignee_user_id": int(pk)}
    if choice:
        raise Invalid("unknown_reference", "Choose an assignee from the list.")
    return {"assignee_agent_id": None, "assignee_user_id": None, "offered_to_ids": []}
