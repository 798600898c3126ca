"""Editing routines and their triggers.

A routine spends money for ever, so an agent may only propose one: whatever it makes or changes is paused
until the Board turns it on.
"""

import secrets
import uuid
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from agents.actor import Actor, referenced, service
from agents.models import Company
from agents.queries import employed_agent
from agents.services.activity import notify_board, record, save_and_record
from goals.models import Goal, Project
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Forbidden, Invalid
from paperclip.lib.schedule import next_cron_time
from paperclip.routines.models import Routine, RoutineStatus, Trigger, TriggerKind
from tasks.models import Task
from tasks.permissions import require_editor, require_reader


def visible_routines(actor: Actor, routines: QuerySet[Routine]) -> QuerySet[Routine]:
    if actor.has_full_access:
        return actor.scope(routines)
    return routines.filter(assignee_agent_id__in=actor.require_agent().subtree_ids())


def require_owner(actor: Actor, routine: Routine) -> None:
    if not actor.has_full_access and not actor.require_agent().includes(routine.assignee_agent):
        raise Forbidden("not_yours", "An agent's routines are assigned to itself or its reports.")


def read_routine(actor: Actor, routine_id: uuid.UUID) -> Routine:
    routine = actor.get(Routine, routine_id)
    require_owner(actor, routine)
    return routine


def lock_own_routine(actor: Actor, routine_id: uuid.UUID) -> Routine:
    lock_company(read_routine(actor, routine_id).company_id)
    return actor.lock(Routine, routine_id)


def edit_routine(routine: Routine, actor: Actor, fields: dict[str, Any]) -> None:
    if agent_id := fields.get("assignee_agent_id"):
        employed_agent(routine.company_id, agent_id)
    referenced(Project, routine.company_id, fields.get("project_id"))
    referenced(Goal, routine.company_id, fields.get("goal_id"))
    if parent := referenced(Task, routine.company_id, fields.get("parent_task_id")):
        require_reader(actor, parent)
        require_editor(actor, parent)
    routine.set(**fields)
    if "status" in fields and not actor.agent:
        routine.proposed_by = None
    require_owner(actor, routine)
    if routine.assignee_agent_id is None and routine.status == RoutineStatus.ACTIVE:
        raise Invalid("assignee_required", "An active routine needs an assignee. Give one, or pause it.")
    # Only variables that this edit leaves without a value count, so that an older routine can be mended in steps.
    unfilled = names_without_value(routine.variables) - names_without_value(routine.stored("variables") or [])
    if unfilled and not routine._state.adding and routine.triggers.filter(kind=TriggerKind.SCHEDULE, enabled=True):
        raise schedule_lacks_values(unfilled)


def names_without_value(variables: list[dict[str, Any]]) -> set[str]:
    return {one["name"] for one in variables if one["required"] and one["defaultValue"] in (None, "")}


def schedule_lacks_values(names: set[str]) -> Invalid:
    return Invalid(
        "variable_required",
        f"A schedule cannot give a value for {', '.join(sorted(names))}. "
        "On a routine with a schedule, every required variable needs a default.",
    )


def hold_for_board(routine: Routine, actor: Actor) -> None:
    if actor.agent and routine.status == RoutineStatus.ACTIVE:
        routine.set(status=RoutineStatus.PAUSED, proposed_by=actor.agent)
        notify_board(
            routine, "routine", f"{actor.name} proposes a routine: {routine}", "It is paused until you turn it on."
        )


@service
def create_routine(*, actor: Actor, company_id: uuid.UUID, **fields: Any) -> Routine:
    routine = Routine(company=actor.get(Company, company_id), assignee_agent_id=actor.agent_id)
    edit_routine(routine, actor, fields)
    hold_for_board(routine, actor)
    routine.save()
    record(actor, "routine.created", routine)
    return routine


@service
def update_routine(*, actor: Actor, routine_id: uuid.UUID, **fields: Any) -> Routine:
    routine = lock_own_routine(actor, routine_id)
    edit_routine(routine, actor, fields)
    if routine.changes():
        hold_for_board(routine, actor)
    save_and_record(actor, "routine.updated", routine, {*fields, "status"} - {"description"}, hidden=["description"])
    return routine


def webhook_url(trigger: Trigger) -> str:
    return f"{settings.PUBLIC_URL}/api/routine-triggers/public/{trigger.public_id}/fire"


def review_trigger_change(trigger: Trigger, routine: Routine, actor: Actor) -> None:
    if trigger.kind == TriggerKind.WEBHOOK:
        actor.require_admin(routine.company_id, "add, change or remove a routine's webhook")
    hold_for_board(routine, actor)
    routine.save_changes()


def edit_trigger(trigger: Trigger, routine: Routine, actor: Actor, fields: dict[str, Any]) -> None:
    trigger.set(**fields)
    review_trigger_change(trigger, routine, actor)
    if trigger.kind == TriggerKind.SCHEDULE:
        if not trigger.cron_expression:
            needs = "A schedule needs a {}, such as “0 9 * * 1”."
            raise Invalid("cron_required", needs.format("cron expression")).in_api(needs.format("cronExpression"))
        is_turned_on = trigger.enabled and not trigger.stored("enabled")
        if is_turned_on and (unfilled := names_without_value(routine.variables)):
            raise schedule_lacks_values(unfilled)
        if trigger._state.adding or trigger.changes().keys() & {"cron_expression", "timezone", "enabled"}:
            due = next_cron_time(trigger.cron_expression, trigger.timezone, timezone.now())
            trigger.next_run_at = due if trigger.enabled else None


def set_new_secret(trigger: Trigger) -> None:
    trigger.secret = secrets.token_hex(24)


@service
def create_trigger(*, actor: Actor, routine_id: uuid.UUID, **fields: Any) -> Trigger:
    routine = lock_own_routine(actor, routine_id)
    trigger = Trigger(company_id=routine.company_id, routine=routine)
    edit_trigger(trigger, routine, actor, fields)
    if trigger.kind == TriggerKind.WEBHOOK:
        trigger.public_id = secrets.token_hex(24)
        set_new_secret(trigger)
    trigger.save()
    record(actor, "routine.trigger_created", routine, note=str(trigger))
    return trigger


def lock_trigger(actor: Actor, trigger_id: uuid.UUID) -> Trigger:
    routine = lock_own_routine(actor, actor.get(Trigger, trigger_id).routine_id)
    trigger = actor.lock(Trigger, trigger_id)
    trigger.routine = routine
    return trigger


@service
def update_trigger(*, actor: Actor, trigger_id: uuid.UUID, **fields: Any) -> Trigger:
    trigger = lock_trigger(actor, trigger_id)
    if fields.get("kind", trigger.kind) != trigger.kind:
        raise Invalid("kind_fixed", "A trigger keeps its kind. Add another.")
    edit_trigger(trigger, trigger.routine, actor, fields)
    trigger.save_changes()
    record(actor, "routine.trigger_updated", trigger.routine, note=str(trigger))
    return trigger


@service
def rotate_secret(*, actor: Actor, trigger_id: uuid.UUID) -> Trigger:
    trigger = lock_trigger(actor, trigger_id)
    actor.require_admin(trigger.company_id, "make secrets")
    if trigger.kind != TriggerKind.WEBHOOK:
        raise Invalid("not_a_webhook", "Only a webhook has a secret.")
    set_new_secret(trigger)
    trigger.save_changes()
    record(actor, "routine.secret_rotated", trigger.routine, note=str(trigger))
    return trigger


@service
def remove_trigger(*, actor: Actor, trigger_id: uuid.UUID) -> None:
    trigger = lock_trigger(actor, trigger_id)
    review_trigger_change(trigger, trigger.routine, actor)
    record(actor, "routine.trigger_removed", trigger.routine, note=str(trigger))
    trigger.delete()
