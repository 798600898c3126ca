"""The audit trail is served from here because an agent sees only the history of tasks that it may read."""

import uuid

import django_filters
from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.api.serializers import ActivitySerializer
from agents.models import Activity, Company
from agents.rest.routing import COMPANY, Call, api
from tasks.api.tasks import TASK
from tasks.models import Task
from tasks.permissions import visible_to
from tasks.store import read_task

OPEN_TO_AGENTS = ("goal", "project", "label")
OPEN_TO_THE_CEO = ("issue", "agent", "heartbeat", "approval", "routine")


class ActivityFilter(django_filters.FilterSet):
    agentId = django_filters.UUIDFilter("agent_id")
    runId = django_filters.UUIDFilter("run_id")
    entityType = django_filters.CharFilter("entity_type")
    entityId = django_filters.UUIDFilter("entity_id")
    action = django_filters.CharFilter()

    class Meta:
        model = Activity
        fields: list[str] = []


@api.get(f"{COMPANY}/activity", reply=ActivitySerializer, page=100, filters=ActivityFilter)
def list_activity(call: Call, company_id: uuid.UUID) -> QuerySet[Activity]:
    """Newest first. An agent sees the history of what it may read."""
    company = call.actor.get(Company, company_id)
    history = Activity.objects.filter(company=company).order_by("-id")
    me = call.actor.agent
    if me is None:
        return history
    if me.is_ceo:
        return history.filter(entity_type__in=(*OPEN_TO_AGENTS, *OPEN_TO_THE_CEO))
    readable = visible_to(call.actor, Task.objects.filter(id=OuterRef("entity_id")))
    own = Q(agent=me) & ~Q(entity_type="issue") | Q(entity_id=me.id)
    return history.filter(Q(entity_type__in=OPEN_TO_AGENTS) | own | Exists(readable))


@api.get(f"{TASK}/activity", reply=ActivitySerializer, page=100, filters=ActivityFilter)
def list_task_activity(call: Call, ref: str) -> QuerySet[Activity]:
    """Newest first. A move has `fromStatus`, `toStatus`, its run, and its comment in `details`."""
    return Activity.objects.filter(entity_id=read_task(call.actor, ref).id).order_by("-id")
