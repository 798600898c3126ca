"""Importing goals, projects and routines."""

import uuid
from typing import Any

from agents.models import AgentStatus
from agents.rest.serializers import Cents, ModelWire
from goals.models import GoalLevel, GoalStatus, Project
from goals.serializers import GoalBody, ProjectBody
from goals.services import create_goal, create_project
from paperclip.routines.models import RoutineStatus, TriggerKind
from paperclip.routines.serializers import RoutineBody, TriggerBody
from paperclip.routines.services import create_routine, create_trigger
from paperclip.transfer.arrival import Arrival
from paperclip.transfer.files import folders_above
from paperclip.transfer.ordering import needed_first
from paperclip.transfer.package import Entry, Package, as_list

PROJECT = ("status", "targetDate", "color", "archivedAt", "workspace")
PROJECT_BUDGET = ("budgetMonthlyCents", "budgetMonthlyTokens")
ROUTINE = ("priority", "concurrencyPolicy", "catchUpPolicy", "variables")
TRIGGER = ("kind", "label", "enabled", "cronExpression", "timezone", "signingMode", "replayWindowSec")
MUST_SURVIVE = {"timezone": "timezone", "signingMode": "signing_mode"}


class ProjectBudget(ModelWire):
    budget_monthly_cents = Cents(source="budget_monthly_micros")

    class Meta:
        model = Project
        fields = ["budget_monthly_cents", "budget_monthly_tokens"]


def goal_entries(package: Package) -> list[Entry]:
    """Our own export describes each goal in full. Other packages list the company's goals as text."""
    described = package.settings.part("goals")
    entries = [Entry("goal", key, described.mapping(key)) for key in list(described.values)]
    for number, listed in enumerate(package.company.parts("goals", short_for="title"), 1):
        values = {"level": GoalLevel.COMPANY.value, "status": GoalStatus.ACTIVE.value} | listed.values
        if "title" not in values and "name" not in values:  # YAML took “- Grow: double sales” for a mapping
            values = {name: values[name] for name in ("level", "status")}
            values["title"] = ", ".join(f"{key}: {value}" for key, value in listed.values.items())
        entries.append(Entry("goal", str(values.pop("slug", number)), values))
    return entries


def import_goals(arrival: Arrival) -> None:
    entries = arrival.package.entries["goal"]
    for entry in needed_first({one: [arrival.goals.entry(one.values.get("parent", ""), one)] for one in entries}):
        values = {"title": entry.text("title", "name") or entry.slug, **entry.pick("description", "level", "status")}
        arrival.goals.rows[entry] = create_goal(
            **arrival.owner,
            parent_id=arrival.id_of(arrival.goals, entry, "parent"),
            owner_agent_id=arrival.id_of(arrival.agents, entry, "owner"),
            **arrival.fit(entry, GoalBody, values),
        )
    arrival.counts["goal"] = len(entries)


def described(entry: Entry) -> str:
    """The short description and the body, without saying the same twice."""
    summary = entry.text("description")
    return entry.body if summary in entry.body else f"{summary}\n\n{entry.body}".strip()


def import_projects(arrival: Arrival) -> None:
    for entry in arrival.package.entries["project"]:
        values = {"name": entry.text("name") or entry.slug, "description": described(entry), **entry.pick(*PROJECT)}
        goals = [arrival.find(arrival.goals, entry, "goal", ref) for ref in entry.items("goals")]
        arrival.projects.rows[entry] = project = create_project(
            **arrival.owner,
            lead_agent_id=arrival.id_of(arrival.agents, entry, "owner", "leadAgentSlug"),
            goal_ids=[goal.id for goal in goals if goal],
            **arrival.fit(entry, ProjectBody, values, name="Project"),
            **arrival.fit(entry, ProjectBudget, entry.pick(*PROJECT_BUDGET)),
        )
        if project.workspace_path:
            arrival.note(entry, f"Its agents will work in {project.workspace_path}. Check that.")
    arrival.counts["project"] = len(arrival.projects.rows)


def placement(arrival: Arrival, entry: Entry) -> dict[str, Any]:
    """The project and goal of a task or routine. One that lies in a project's folder belongs to it."""
    if "project" not in entry.values:
        holders = (arrival.projects.by_path.get(folder) for folder in folders_above(entry.folder))
        entry.values["project"] = next((holder.path for holder in holders if holder), None)
    return {
        "project_id": arrival.id_of(arrival.projects, entry, "project"),
        "goal_id": arrival.id_of(arrival.goals, entry, "goal"),
    }


def import_routines(arrival: Arrival) -> None:
    for entry in arrival.package.entries["routine"]:
        values = {"title": entry.text("name", "title") or entry.slug, "description": described(entry)}
        status = entry.text("status")
        if status not in (RoutineStatus.ARCHIVED, RoutineStatus.PAUSED):
            status = RoutineStatus.PAUSED
            arrival.note(entry, "It is paused until you turn it on.")
        agent = arrival.find(arrival.agents, entry, "assignee", entry.take("assignee"))
        routine = create_routine(
            **arrival.owner,
            status=status,
            assignee_agent_id=agent.id if agent and agent.status != AgentStatus.TERMINATED else None,
            parent_task_id=arrival.id_of(arrival.task_ids, entry, "parent"),
            **placement(arrival, entry),
            **arrival.fit(entry, RoutineBody, values | entry.pick(*ROUTINE)),
        )
        for trigger in entry.parts("triggers", short_for="cronExpression") or scheduled(arrival, entry):
            add_trigger(arrival, trigger, routine.id)
        arrival.counts["routine"] += 1


def add_trigger(arrival: Arrival, entry: Entry, routine_id: uuid.UUID) -> None:
    values = {"kind": TriggerKind.SCHEDULE.value} | entry.pick(*TRIGGER)
    fields = arrival.fit(entry, TriggerBody, values)
    arrival.close(entry, "triggers.")
    # A schedule in the wrong zone, or a webhook with the wrong check, would be worse than none.
    if any(values.get(key) and name not in fields for key, name in MUST_SURVIVE.items()) or "kind" not in fields:
        arrival.note(entry, "A trigger was left out, since part of it could not be read.")
        return
    with arrival.trying(entry, "A trigger"):
        if create_trigger(actor=arrival.actor, routine_id=routine_id, **fields).kind == TriggerKind.WEBHOOK:
            arrival.note(entry, "Its webhook has a new address and secret. Rotate the secret to see them.")


def scheduled(arrival: Arrival, entry: Entry) -> list[Entry]:
    """Older packages give a `schedule` in words, in place of a trigger."""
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
        arrival.note(entry, "Its schedule could not be made a cron expression. Add a trigger to it.")
        return []
    cron = f"{time.text('minute') or 0} {hour} {when}"
    return [entry.inner({"cronExpression": cron, "timezone": schedule.take("timezone")})]
