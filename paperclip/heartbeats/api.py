import uuid
from collections.abc import Iterator
from datetime import datetime
from types import SimpleNamespace
from typing import Any

import django_filters
from django.db.models import QuerySet
from rest_framework.response import Response

from agents.actor import Actor
from agents.api.routing import COMPANY, Call, api
from agents.models import LIVE_STATUSES, Activity, Agent, Company, Run, RunStatus
from agents.queries import find
from agents.serializers import CompanyHint
from paperclip.adapters.run_log import read_log
from paperclip.heartbeats import serializers, services
from paperclip.heartbeats.admission import Refused
from paperclip.heartbeats.queries import inspectable_run, visible_runs
from paperclip.lib.rest.lists import OneOf
from paperclip.lib.rest.serializers import render, timestamp
from tasks.api.tasks import TASK
from tasks.queries.inbox import show_inbox
from tasks.queries.lookup import read_task

RUN = "heartbeat-runs/<uuid:run_id>"


class RunFilter(django_filters.FilterSet):
    agentId = django_filters.UUIDFilter("agent_id")
    status = OneOf(choices=RunStatus.choices)

    class Meta:
        model = Run
        fields: list[str] = []


@api.post(
    "agents/<str:ref>/wakeup",
    query=CompanyHint,
    body=serializers.WakeBody,
    reply=serializers.RunSerializer,
    status=202,
    documented=serializers.RUN_OR_SKIP,
)
def wake_agent(call: Call, ref: str) -> Run | Response:
    """The queued run, or `{status: "skipped", reason, message}` where none starts now."""
    result = services.wake_now(
        actor=call.actor,
        agent_id=find(call.actor, Agent, ref, **call.query).id,
        reason=call.body.get("reason", ""),
        task_ref=(call.body.get("payload") or {}).get("issue_id", ""),
    )
    if isinstance(result, Refused):
        return Response({"status": "skipped", "reason": result.reason, "message": result.message}, 202)
    return result


@api.post(
    "agents/<str:ref>/heartbeat/invoke",
    query=CompanyHint,
    reply=serializers.RunSerializer,
    status=202,
    documented=serializers.RUN_OR_SKIP,
)
def invoke_heartbeat(call: Call, ref: str) -> Run | Response:
    """The same as `wakeup` with no body."""
    return wake_agent(call, ref)


@api.post("agents/me/heartbeats", reply=serializers.OpenedRun, status=201, repeatable=False)
def open_run(call: Call) -> dict[str, Any]:
    """For an agent with a long-lived key. Send the id as X-Paperclip-Run-Id. 409 says why there is no run."""
    run = services.open_own_run(actor=call.actor).run
    return render(serializers.OpenedRun, run, inbox=show_inbox(Actor(agent=run.agent, run=run)))


@api.post(f"{RUN}/finish", body=serializers.FinishBody, reply=serializers.RunSerializer)
def finish_run(call: Call, run_id: uuid.UUID) -> Run:
    """422 while the run holds a task that it has not commented on."""
    return services.finish_run(actor=call.actor, run_id=run_id, **call.body)


@api.post(f"{RUN}/cancel", reply=serializers.RunSerializer)
def cancel_run(call: Call, run_id: uuid.UUID) -> Run:
    return services.cancel_run(actor=call.actor, run_id=run_id)


@api.get(f"{COMPANY}/heartbeat-runs", reply=serializers.RunSerializer, page=100, filters=RunFilter)
def list_runs(call: Call, company_id: uuid.UUID) -> QuerySet[Run]:
    """Newest first. An agent other than the CEO sees its own and its reports'."""
    runs = visible_runs(call.actor).filter(company=call.actor.get(Company, company_id))
    return runs.defer("stdout_excerpt", "stderr_excerpt").order_by("-created_at")


@api.get(f"{COMPANY}/live-runs", reply=serializers.RunSerializer, page=100, filters=RunFilter)
def list_live_runs(call: Call, company_id: uuid.UUID) -> QuerySet[Run]:
    return list_runs(call, company_id).filter(lease_expires_at__isnull=False, status__in=LIVE_STATUSES)


@api.get(f"{TASK}/runs", reply=serializers.TaskRun, page=100)
def list_task_runs(call: Call, ref: str) -> QuerySet[Run]:
    """The runs that touched the task, newest first."""
    touched = Activity.objects.filter(entity_id=read_task(call.actor, ref).id).values("run_id")
    return visible_runs(call.actor).filter(id__in=touched).select_related("agent").order_by("-created_at")


@api.get(RUN, reply=serializers.RunDetail)
def get_run(call: Call, run_id: uuid.UUID) -> Run:
    return inspectable_run(call.actor, run_id)


@api.get(f"{RUN}/log", query=serializers.LogQuery, reply=serializers.LogSlice)
def get_run_log(call: Call, run_id: uuid.UUID) -> dict[str, Any]:
    run = inspectable_run(call.actor, run_id)
    content, next_offset = read_log(run, call.query["offset"], call.query["limit_bytes"])
    return {"runId": run.id, "content": content, "nextOffset": next_offset, "expiredAt": timestamp(run.log_expired_at)}


@api.get(f"{RUN}/events", query=serializers.EventQuery, reply=serializers.RunEvent, many=True)
def list_run_events(call: Call, run_id: uuid.UUID) -> list[SimpleNamespace]:
    """Its start, what it did, and its end."""
    run, after = inspectable_run(call.actor, run_id), call.query["after_seq"]
    events = [
        SimpleNamespace(run_id=run.id, seq=seq, stream="system", **event) for seq, event in enumerate(events_of(run), 1)
    ]
    return events[after : after + call.query["limit"]]


def events_of(run: Run) -> Iterator[dict[str, Any]]:
    def event(kind: str, message: str, at: datetime, level: str = "info", **payload: Any) -> dict[str, Any]:
        return {"event_type": kind, "message": message, "created_at": at, "level": level, "payload": payload}

    if run.started_at:
        yield event("lifecycle", "run started", run.started_at)
    for entry in Activity.objects.filter(run=run).order_by("id"):
        yield event(entry.action, entry.entity_name, entry.created_at, entityId=entry.entity_id)
    if run.finished_at:
        level = "error" if run.error_code else "info"
        yield event(
            "lifecycle",
            f"run {run.status}",
            run.finished_at,
            level,
            status=run.status,
            exitCode=run.exit_code,
        )
