"""The history's endpoints. They are in this app because an agent sees only the history of tasks that it may read."""

import uuid

import django_filters
from django.db.models import QuerySet

from agents.api.routing import COMPANY, Call, api
from agents.models import Activity, Company
from agents.serializers import ActivitySerializer
from paperclip.lib.rest.lists import rows_wanted
from tasks.api.tasks import TASK
from tasks.queries.lookup import read_task
from tasks.queries.visibility import visible_history

PAGE = 100


class ActivityFilter(django_filters.FilterSet):
    agentId = django_filters.UUIDFilter("agent_id")
    runId = django_filters.UUIDFilter("run_id")
    entityType = django_filters.CharFilter("entity_type")
    entityId = django_filters.UUIDFilter("entity_id")
    action = django_filters.CharFilter()

    class Meta:
        model = Activity
        fields: list[str] = []


@api.get(f"{COMPANY}/activity", reply=ActivitySerializer, page=PAGE, filters=ActivityFilter)
def list_activity(call: Call, company_id: uuid.UUID) -> QuerySet[Activity]:
    """Newest first. An agent sees the history of what it may read."""
    company = call.actor.get(Company, company_id)
    return visible_history(call.actor, company, rows_wanted(call.request, PAGE)).order_by("-id")


@api.get(f"{TASK}/activity", reply=ActivitySerializer, page=PAGE, filters=ActivityFilter)
def list_task_activity(call: Call, ref: str) -> QuerySet[Activity]:
    """Newest first. A move has `fromStatus`, `toStatus`, its run, and its comment in `details`."""
    return Activity.objects.filter(entity_id=read_task(call.actor, ref).id).order_by("-id")
