"""Importing goals."""

from goals.models import GoalLevel, GoalStatus
from goals.serializers import GoalBody
from goals.services import create_goal
from paperclip.lib.ordering import dependency_order
from paperclip.transfer.importing.context import ImportContext
from paperclip.transfer.packages.entries import Entry, Package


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


def import_goals(context: ImportContext) -> None:
    entries = context.package.entries["goal"]
    for entry in dependency_order({one: [context.goals.entry(one.values.get("parent", ""), one)] for one in entries}):
        values = {"title": entry.text("title", "name") or entry.slug, **entry.pick("description", "level", "status")}
        context.goals.rows[entry] = create_goal(
            **context.owner,
            parent_id=context.id_of(context.goals, entry, "parent"),
            owner_agent_id=context.id_of(context.agents, entry, "owner"),
            **context.validated_fields(entry, GoalBody, values),
        )
    context.counts["goal"] = len(entries)
