"""Turning a routine into a task: on schedule, by webhook or on demand."""

import hashlib
import hmac
import re
import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agents.actor import SYSTEM, Actor, service
from agents.models import Agent, AgentStatus, CompanyStatus
from agents.services.activity import notify_board
from agents.services.credentials import hash_token
from paperclip.lib import signing
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.locking import in_transaction, lock_company, lock_row
from paperclip.lib.errors import Conflict, Invalid, Refusal, Unauthenticated
from paperclip.lib.jobs import process_each
from paperclip.lib.rest.json import dumps
from paperclip.lib.schedule import next_cron_time
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT, excerpt
from paperclip.routines.models import (
    CatchUp,
    Concurrency,
    Firing,
    FiringStatus,
    Routine,
    RoutineStatus,
    Signing,
    Trigger,
    TriggerKind,
)
from paperclip.routines.services import require_owner
from paperclip.secrets.encryption import Unreadable
from tasks.models import OPEN, Task
from tasks.services.creation import create_task

MAX_CATCH_UP = 25
LONGEST_VALUE = 2000
PLACEHOLDER = re.compile(r"\{\{ ?(\w{1,64}) ?\}\}")


def lock_routine(routine: Routine) -> Routine:
    """Lock the routine, so that it fires once at a time. The company is locked first, for the task that is created."""
    lock_company(routine.company_id)
    return lock_row(Routine, routine.id)


def open_task_of(routine: Routine) -> Task | None:
    return Task.objects.filter(origin_id=routine.id, status__in=OPEN).order_by("-number").first()


def is_live(routine: Routine) -> bool:
    return routine.status == RoutineStatus.ACTIVE and routine.company.status == CompanyStatus.ACTIVE


def fire(
    routine: Routine, trigger: Trigger | None, key: str, values: Mapping[str, Any], at: datetime, actor: Actor = SYSTEM
) -> Firing:
    """Fire a routine that the caller has locked. If the key has fired before, return that earlier firing."""
    key_hash = hash_token(f"{trigger and trigger.id} {key or uuid.uuid4()}")
    if earlier := routine.firings.filter(key=key_hash).first():
        return earlier
    task = open_task_of(routine) if routine.concurrency_policy != Concurrency.ALWAYS else None
    if task is None:
        zone = trigger.timezone if trigger and trigger.kind == TriggerKind.SCHEDULE else routine.company.timezone
        task = make_task(routine, actor, filled_in(routine, values, at.astimezone(ZoneInfo(zone))))
        status = FiringStatus.CREATED
    else:
        status = FiringStatus.COALESCED if routine.concurrency_policy == Concurrency.COALESCE else FiringStatus.SKIPPED
    return log_firing(routine, trigger, key=key_hash, status=status, task=task)


def log_firing(routine: Routine, trigger: Trigger | None, **outcome: Any) -> Firing:
    if trigger:
        Trigger.objects.filter(id=trigger.id).update(last_fired_at=timezone.now())
    source = trigger.kind if trigger else "manual"
    return Firing.objects.create(routine=routine, trigger_id=trigger.id if trigger else None, source=source, **outcome)


def filled_in(routine: Routine, given: Mapping[str, Any], local_time: datetime) -> dict[str, str]:
    """Return the values for the placeholders. Only variables that the routine declares are taken from `given`."""
    values = {"date": local_time.date().isoformat(), "timestamp": local_time.isoformat(timespec="minutes")}
    for variable in routine.variables:
        name = variable["name"]
        value = next((v for v in (given.get(name), variable["defaultValue"]) if v not in (None, "")), None)
        if value is None and variable["required"]:
            raise Invalid("variable_required", f"The routine needs a value for {name}.")
        values[name] = "" if value is None else value if isinstance(value, str) else dumps(value).decode()
        if len(values[name]) > LONGEST_VALUE:
            raise Invalid("value_too_long", f"The value of {name} is over {LONGEST_VALUE} characters.")
    return values


def make_task(routine: Routine, actor: Actor, values: dict[str, str]) -> Task:
    def fill(template: str) -> str:
        if sum(len(values.get(name, "")) for name in PLACEHOLDER.findall(template)) + len(template) > BODY_LIMIT:
            raise Invalid("too_long", f"Filled in, the brief would be over {BODY_LIMIT} characters.")
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)

    assignee = nearest_not_terminated(routine.assignee_agent)
    return create_task(
        actor=actor,
        company_id=routine.company_id,
        origin_id=routine.id,
        title=excerpt(" ".join(fill(routine.title).split()) or routine.title, TITLE_LIMIT),
        description=fill(routine.description),
        priority=routine.priority,
        assignee_agent_id=assignee and assignee.id,
        project_id=routine.project_id,
        goal_id=routine.goal_id,
        parent_id=routine.parent_task_id,
    )


def nearest_not_terminated(agent: Agent | None) -> Agent | None:
    """Return the agent or, if it is terminated, its nearest manager that is not. Its tasks were passed on likewise."""
    chain = [agent, *agent.ancestors()] if agent else []
    return next((one for one in chain if one.status != AgentStatus.TERMINATED), None)


@service
def fire_now(
    *,
    actor: Actor,
    routine_id: uuid.UUID,
    trigger_id: uuid.UUID | None = None,
    key: str = "",
    values: Mapping[str, Any] | None = None,
) -> Firing:
    """Fire the routine on demand. The caller counts as the task's creator, so an agent's limits apply."""
    routine = lock_routine(actor.get(Routine, routine_id))
    require_owner(actor, routine)
    if routine.status == RoutineStatus.ARCHIVED or (actor.agent and not is_live(routine)):
        raise Conflict("routine_inactive", f"This routine is {routine.status}.")
    trigger = routine.triggers.filter(id=trigger_id).first() if trigger_id else None
    if trigger_id and trigger is None:
        raise Invalid("unknown_reference", "This routine has no such trigger.")
    return fire(routine, trigger, key, values or {}, timezone.now(), actor)


def verified_key(trigger: Trigger | None, headers: Mapping[str, str], body: bytes) -> str:
    """Authenticate a webhook call, and return its idempotency key.

    The key of a signed call is its signature, so that replaying a captured request creates no task.
    """
    key, is_genuine = headers.get("Idempotency-Key", ""), False
    if trigger and trigger.signing_mode == Signing.HMAC:
        key = headers.get(signing.SIGNATURE_HEADER, "")
        is_genuine = signing.is_signed(trigger.secret, headers, body, trigger.replay_window_sec)
    elif trigger and trigger.signing_mode == Signing.GITHUB:
        key = headers.get("X-Hub-Signature-256", "")
        expected = "sha256=" + hmac.digest(trigger.secret.encode(), body, hashlib.sha256).hex()
        is_genuine = hmac.compare_digest(key.encode(), expected.encode())
    elif trigger:
        bearer = hmac.compare_digest(headers.get("Authorization", "").encode(), f"Bearer {trigger.secret}".encode())
        is_genuine = bearer or trigger.signing_mode == Signing.NONE
    if not is_genuine or (trigger and isinstance(trigger.secret, Unreadable)):
        raise Unauthenticated(
            "bad_signature", "The address, secret or signature is wrong, or the timestamp is too old."
        )
    return key


@in_transaction
def fire_by_webhook(trigger: Trigger, key: str, values: Mapping[str, Any]) -> Firing:
    routine = lock_routine(trigger.routine)
    if not trigger.enabled or not is_live(routine):
        raise Conflict("routine_inactive", "This routine or its trigger is turned off.")
    return fire(routine, trigger, key, values, timezone.now())


@compiled
def due_triggers(now: datetime) -> QuerySet[Trigger]:
    return Trigger.objects.filter(next_run_at__lte=now).only("routine_id").order_by("next_run_at")[:200]


def fire_due() -> None:
    process_each(due_triggers(timezone.now()), fire_on_schedule)


@in_transaction
def fire_on_schedule(found: Trigger) -> None:
    """The next due time is set in the transaction that fires, so a restart or a second beat repeats nothing."""
    routine, now = lock_routine(found.routine), timezone.now()
    trigger = routine.triggers.filter(id=found.id, next_run_at__lte=now).first()
    if trigger is None:
        return
    times = missed_times(trigger, now) if routine.catch_up_policy == CatchUp.ENQUEUE else [now]
    trigger.next_run_at = next_cron_time(trigger.cron_expression, trigger.timezone, now)
    trigger.save_changes()
    for due in times if is_live(routine) else []:
        try:
            with transaction.atomic():
                fire(routine, trigger, due.isoformat(), {}, due)
        except Refusal as refusal:
            record_failure(routine, trigger, refusal.message)


def missed_times(trigger: Trigger, now: datetime) -> list[datetime]:
    times: list[datetime] = []
    due = trigger.next_run_at
    while due and due <= now and len(times) < MAX_CATCH_UP:
        times.append(due)
        due = next_cron_time(trigger.cron_expression, trigger.timezone, due)
    return times


def record_failure(routine: Routine, trigger: Trigger, error: str) -> None:
    """Log a failed firing. Nobody watches a schedule, so the Board is notified of the first failure in a row."""
    last = routine.firings.order_by("-created_at").first()
    if last is None or last.status != FiringStatus.FAILED:
        notify_board(routine, "routine_failed", f"The routine “{routine}” could not make its task", error)
    log_firing(routine, trigger, key=uuid.uuid4().hex, status=FiringStatus.FAILED, error=error)
