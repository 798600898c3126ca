"""Importing routines and their triggers."""

import uuid

from agents.models import AgentStatus
from paperclip.routines.models import RoutineStatus, TriggerKind
from paperclip.routines.serializers import RoutineBody, TriggerBody
from paperclip.routines.services import create_routine, create_trigger
from paperclip.transfer.importing.context import ImportContext
from paperclip.transfer.importing.projects import project_and_goal
from paperclip.transfer.packages.entries import Entry, as_list, description_of

ROUTINE = ("priority", "concurrencyPolicy", "catchUpPolicy", "variables")
TRIGGER = ("kind", "label", "enabled", "cronExpression", "timezone", "signingMode", "replayWindowSec")
ESSENTIAL_TRIGGER_FIELDS = {"timezone": "timezone", "signingMode": "signing_mode"}


def import_routines(context: ImportContext) -> None:
    for entry in context.package.entries["routine"]:
        values = {"title": entry.text("name", "title") or entry.slug, "description": description_of(entry)}
        status = entry.text("status")
        if status not in (RoutineStatus.ARCHIVED, RoutineStatus.PAUSED):
            status = RoutineStatus.PAUSED
            context.note(entry, "It is paused until you turn it on.")
        agent = context.find(context.agents, entry, "assignee", entry.take("assignee"))
        routine = create_routine(
            **context.owner,
            status=status,
            assignee_agent_id=agent.id if agent and agent.status != AgentStatus.TERMINATED else None,
            parent_task_id=context.id_of(context.task_ids, entry, "parent"),
            **project_and_goal(context, entry),
            **context.validated_fields(entry, RoutineBody, values | entry.pick(*ROUTINE)),
        )
        for trigger in entry.parts("triggers", short_for="cronExpression") or triggers_from_schedule(context, entry):
            add_trigger(context, trigger, routine.id)
        context.counts["routine"] += 1


def add_trigger(context: ImportContext, entry: Entry, routine_id: uuid.UUID) -> None:
    values = {"kind": TriggerKind.SCHEDULE.value} | entry.pick(*TRIGGER)
    fields = context.validated_fields(entry, TriggerBody, values)
    context.note_unread(entry, "triggers.")
    # A schedule in the wrong zone, or a webhook with the wrong check, would be worse than none.
    if (
        any(values.get(key) and name not in fields for key, name in ESSENTIAL_TRIGGER_FIELDS.items())
        or "kind" not in fields
    ):
        context.note(entry, "A trigger was left out, since part of it could not be read.")
        return
    with context.noting_refusal(entry, "A trigger"):
        if create_trigger(actor=context.actor, routine_id=routine_id, **fields).kind == TriggerKind.WEBHOOK:
            context.note(entry, "Its webhook has a new address and secret. Rotate the secret to see them.")


def triggers_from_schedule(context: ImportContext, entry: Entry) -> list[Entry]:
    """Convert a `schedule`, which older packages give in words instead of a trigger, to a cron trigger."""
    schedule = entry.part("schedule")
    if not schedule.values:
        return []
    rule = schedule.part("recurrence")
    time = rule.part("time")
    weekdays = ",".join(str(day)[:3] for day in as_list(rule.take("weekdays")))
    dates = ",".join(map(str, as_list(rule.take("monthDays"))))
    days = {"daily": "* * *", "weekly": weekdays and f"* * {weekdays}", "monthly": dates and f"{dates} * *"}
    when, hour = days.get(rule.text("frequency")), time.text("hour")
    if not when or not hour or rule.take("interval") not in (None, 1) or rule.values:
        context.note(entry, "Its schedule could not be made a cron expression. Add a trigger to it.")
        return []
    cron = f"{time.text('minute') or 0} {hour} {when}"
    return [entry.inner({"cronExpression": cron, "timezone": schedule.take("timezone")})]
