"""One choice stands for a task's agent, person or offer: an id, `offer`, or nothing."""

import uuid
from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet

from agents.actor import person_name
from agents.admin_base.lists import Options, as_options
from agents.board import board_of
from agents.models import UNEMPLOYED, Agent
from tasks.models import Task

OFFER = "offer"
NOBODY = ("", "Nobody")


def assignee_options(company_ids: Collection[uuid.UUID]) -> Options:
    """Who can be given work. Of people, only those on every one of these Boards."""
    employed = Agent.objects.exclude(status__in=UNEMPLOYED)
    agents = employed.filter(company_id__in=company_ids).select_related("company").order_by("name")
    named = as_options(agents.only("name", "status", "company__task_prefix"), name_agent)
    people: QuerySet[Any] | None = None
    for company_id in company_ids:
        people = board_of(company_id) if people is None else people & board_of(company_id)
    return [
        *[(str(pk), name) for pk, name in named],
        *[(str(user.id), f"{person_name(user)} (Board)") for user in people or ()],
    ]


def name_agent(agent: Agent) -> str:
    return agent.name if agent.can_run else f"{agent} ({agent.get_status_display().lower()})"


def current_assignee(task: Task) -> tuple[str, str]:
    if task.assignee_agent:
        return str(task.assignee_agent_id), name_agent(task.assignee_agent)
    if task.assignee_user:
        return str(task.assignee_user_id), f"{person_name(task.assignee_user)} (Board)"
    return (OFFER, f"Offered to {len(task.offered_to_ids)}") if task.offered_to_ids else NOBODY
