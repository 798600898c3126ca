"""Why an agent is not getting on with its work, when its status alone does not say."""

import uuid
from collections.abc import Iterable

from django.db.models import OuterRef, Subquery
from django.db.models.functions import JSONObject
from django.utils import timezone

from agents.models import Agent, AgentStatus, Run
from agents.outcome import Outcome
from paperclip.adapters.models import CoolDown


def failures_of(agents: Iterable[Agent]) -> dict[uuid.UUID, str]:
    """Return what went wrong with each failing agent, in at most one query.

    A failing agent is between runs and backs off, because its last run failed or ignored its inbox.
    """
    resting = {agent.id: agent for agent in agents if agent.status == AgentStatus.IDLE and agent.backoff_level}
    latest = Run.objects.filter(agent=OuterRef("id")).order_by("-created_at")
    ending = Subquery(latest.values(ending=JSONObject(status="status", error="error"))[:1])
    failures = {}
    for pk, last in Agent.objects.filter(id__in=resting).values_list("id", ending):
        if last and Outcome(last["status"]).failed:
            failures[pk] = f"Its last run failed. {last['error']}".strip()
        elif resting[pk].idle_runs:
            failures[pk] = "Its runs achieve nothing."
    return failures


def cool_downs_of(agent_ids: Iterable[uuid.UUID]) -> dict[uuid.UUID, CoolDown]:
    """Return the provider's limit that each agent queues for. An agent joins that queue when it is woken."""
    limits = CoolDown.objects.filter(until__gt=timezone.now(), waiting_ids__overlap=list(agent_ids))
    return {pk: limit for limit in limits.order_by("-until") for pk in limit.waiting_ids}
