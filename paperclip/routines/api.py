import uuid

import django_filters
from django.db.models import QuerySet
from rest_framework.response import Response

from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from paperclip.lib.rest.json import decode_object, read_limited
from paperclip.lib.rest.lists import OneOf
from paperclip.routines import firing, serializers, services
from paperclip.routines.models import Firing, Routine, RoutineStatus, Trigger

ROUTINE, TRIGGER = "routines/<uuid:routine_id>", "routine-triggers/<uuid:trigger_id>"


class RoutineFilter(django_filters.FilterSet):
    status = OneOf(choices=RoutineStatus.choices)
    assigneeAgentId = django_filters.UUIDFilter("assignee_agent_id")
    projectId = django_filters.UUIDFilter("project_id")

    class Meta:
        model = Routine
        fields: list[str] = []


@api.get(f"{COMPANY}/routines", reply=serializers.RoutineSerializer, page=500, filters=RoutineFilter)
def list_routines(call: Call, company_id: uuid.UUID) -> QuerySet[Routine]:
    return services.visible_routines(call.actor, call.actor.get(Company, company_id).routines.order_by("id"))


@api.post(f"{COMPANY}/routines", body=serializers.RoutineBody, reply=serializers.RoutineSerializer, status=201)
def create_routine(call: Call, company_id: uuid.UUID) -> Routine:
    """An agent's routine is paused until the Board turns it on."""
    return services.create_routine(actor=call.actor, company_id=company_id, **call.body)


@api.get(ROUTINE, reply=serializers.RoutineDetail)
def get_routine(call: Call, routine_id: uuid.UUID) -> Routine:
    return services.read_routine(call.actor, routine_id)


@api.patch(ROUTINE, body=serializers.RoutineBody, reply=serializers.RoutineSerializer)
def update_routine(call: Call, routine_id: uuid.UUID) -> Routine:
    return services.update_routine(actor=call.actor, routine_id=routine_id, **call.body)


@api.post(f"{ROUTINE}/run", body=serializers.FireBody, reply=serializers.FiringSerializer, status=202)
def run_routine(call: Call, routine_id: uuid.UUID) -> Firing:
    call.body.setdefault("key", call.request.headers.get("Idempotency-Key", ""))
    return firing.fire_now(actor=call.actor, routine_id=routine_id, **call.body)


@api.get(f"{ROUTINE}/runs", reply=serializers.FiringSerializer, page=100)
def list_routine_runs(call: Call, routine_id: uuid.UUID) -> QuerySet[Firing]:
    """Newest first."""
    return services.read_routine(call.actor, routine_id).firings.order_by("-created_at")


@api.post(
    f"{ROUTINE}/triggers", body=serializers.TriggerBody, reply=serializers.NewTrigger, status=201, repeatable=False
)
def create_trigger(call: Call, routine_id: uuid.UUID) -> Trigger:
    return services.create_trigger(actor=call.actor, routine_id=routine_id, **call.body)


@api.patch(TRIGGER, body=serializers.TriggerBody, reply=serializers.TriggerSerializer)
def update_trigger(call: Call, trigger_id: uuid.UUID) -> Trigger:
    return services.update_trigger(actor=call.actor, trigger_id=trigger_id, **call.body)


@api.delete(TRIGGER, status=204)
def remove_trigger(call: Call, trigger_id: uuid.UUID) -> Response:
    services.remove_trigger(actor=call.actor, trigger_id=trigger_id)
    return Response(status=204)


@api.post(f"{TRIGGER}/rotate-secret", reply=serializers.NewTrigger)
def rotate_trigger_secret(call: Call, trigger_id: uuid.UUID) -> Trigger:
    return services.rotate_secret(actor=call.actor, trigger_id=trigger_id)


@api.post("routine-triggers/public/<slug:public_id>/fire", reply=serializers.FiringSerializer, status=202, public=True)
def fire_webhook(call: Call, public_id: str) -> Firing:
    """Needs the trigger's own secret, and no token. The JSON body's keys fill the routine's variables."""
    body = read_limited(call.request.stream) if call.request.stream else b""
    trigger = Trigger.objects.filter(public_id=public_id).first()
    key = firing.verified_key(trigger, call.request.headers, body)
    assert trigger is not None
    return firing.fire_by_webhook(trigger, key, decode_object(body) if body.strip() else {})
