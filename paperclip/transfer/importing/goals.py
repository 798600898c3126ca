"""Importing goals, projects and routines."""

from goals.models import GoalLevel, GoalStatus
from goals.serializers import GoalBody
from goals.services import create_goal
from paperclip.lib.ordering import needed_first
from paperclip.transfer.importing.context import Arrival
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
