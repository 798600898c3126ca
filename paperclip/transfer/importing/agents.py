"""Importing agents, their reporting lines and their skills."""

import posixpath
from typing import Any

from agents.models import Agent, AgentStatus, PauseReason, Role
from paperclip.company.serializers import AgentBody
from paperclip.company.services.agents import hire_agent, pause_agent, terminate_agent
from paperclip.lib.errors import Invalid
from paperclip.lib.ordering import needed_first
from paperclip.lib.text import slug
from paperclip.skills.api import SkillBody
from paperclip.skills.models import Skill
from paperclip.skills.services import create_skill
from paperclip.transfer.importing.adapters import adapter_of
from paperclip.transfer.importing.context import Arrival
from paperclip.transfer.packages.entries import Entry, Index
from paperclip.transfer.packages.files import folders_above, inside

PROFILE = ("title", "icon", "capabilities", "metadata", "budgetMonthlyCents", "budgetMonthlyTokens", "runCapCents")
HEARTBEAT = ("enabled", "intervalSec", "cron", "timezone", "wakeOnDemand", "proactive")
PAUSE_NOTE = "Imported. Check its command and instructions, then resume it."
# What the reference writes for an agent that has no instructions.
PLACEHOLDER = "_No AGENTS instructions"
REFERENCES_OWN_SKILLS = "paperclipai/paperclip/"


def included(arrival: Arrival, entry: Entry) -> list[str]:
    """The paths under `includes`. Every file of a package is read anyway, so they only say who is in a team."""
    paths = []
    for item in entry.parts("includes", short_for="path"):
        ref = item.text("path", "url")
        path = "" if "://" in ref else inside(ref, entry.folder)
        if path in arrival.package.members or path in arrival.package.below:
            paths.append(path)
        else:
            arrival.note(entry, f"It includes “{ref}”, which is not in the package. Nothing is ever downloaded.")
    return paths


def team_managers(arrival: Arrival) -> dict[Entry, Entry]:
    """Whom each member of a team would report to: the nearest manager, other than itself, of a team around it."""
    teams: Index[None] = Index(arrival.package.entries["team"])
    managers: dict[Entry, Entry | None] = {}
    around: dict[Entry, Entry] = {}
    for team in arrival.package.entries["team"]:
        arrival.note(team, "Teams follow the org chart here, so only its reporting lines were used.")
        managers[team] = arrival.agents.entry(ref, team) if (ref := team.text("manager")) else None
        for path in included(arrival, team):
            if member := arrival.agents.by_path.get(path) or teams.by_path.get(path):
                around.setdefault(member, team)
    around |= {manager: team for team, manager in managers.items() if manager and team in around}
    for entry in [*managers, *arrival.package.entries["agent"]]:
        holders = (teams.by_path[folder] for folder in folders_above(entry.folder) if folder in teams.by_path)
        if holder := next(holders, None):
            around.setdefault(entry, holder)
    found = {}
    for agent in arrival.package.entries["agent"]:
        member, seen = agent, set()
        while (outer := around.get(member)) and outer not in seen and agent not in found:
            seen.add(member := outer)
            if (manager := managers[outer]) and manager is not agent:
                found[agent] = manager
    return found


def reporting_lines(arrival: Arrival) -> dict[Entry, Entry | None]:
    """An agent's own `reportsTo` comes before its team's manager, even where it is null."""
    by_team, lines = team_managers(arrival), {}
    for entry in arrival.package.entries["agent"]:
        is_stated, ref = "reportsTo" in entry.values, entry.text("reportsTo")
        lines[entry] = arrival.agents.entry(ref, entry) if ref else None if is_stated else by_team.get(entry)
        if ref and lines[entry] is None:
            arrival.note(entry, f"Its manager “{ref}” is not in the package, so it reports to the Board.")
    return lines


def import_agents(arrival: Arrival) -> None:
    lines = reporting_lines(arrival)
    order = needed_first({entry: [manager] for entry, manager in lines.items()})
    leavers = []
    for done, entry in enumerate(order, 1):
        manager = arrival.agents.rows.get(above) if (above := lines[entry]) else None
        if above and manager is None:
            arrival.note(entry, "Its reporting line goes in a circle, so it reports to the Board.")
        agent = arrival.agents.rows[entry] = hire(arrival, entry, manager)
        if entry.text("status") == AgentStatus.TERMINATED:
            leavers.append(entry)
        pause_agent(actor=arrival.actor, agent_id=agent.id, reason=PauseReason.IMPORT, note=PAUSE_NOTE)
        arrival.options.progress("Hiring agents", done, len(order))
    for entry in leavers:
        arrival.agents.rows[entry] = terminate_agent(actor=arrival.actor, agent_id=arrival.agents.rows[entry].id)
    arrival.counts.update({"agent": len(order) - len(leavers), "terminated agent": len(leavers)})


def hire(arrival: Arrival, entry: Entry, manager: Agent | None) -> Agent:
    values = entry.pick(*PROFILE)
    name = entry.text("name") or str(values.get("title") or entry.slug)
    runtime = entry.part("runtime")
    heartbeat = runtime.part("heartbeat")
    values |= {"name": name, "role": role_of(entry, name), "instructions": instructions_of(arrival, entry)}
    values["runtimeConfig"] = {"heartbeat": heartbeat.pick(*HEARTBEAT)}
    arrival.close(runtime, "runtime.")
    arrival.close(heartbeat, "runtime.heartbeat.")
    fields = arrival.fit(entry, AgentBody, values, name="Agent") | adapter_of(arrival, entry)
    try:
        agent = hire_agent(**arrival.owner, reports_to_id=manager.id if manager else None, **fields)
    except Invalid as refusal:
        raise Invalid(refusal.code, f"{entry.path}: {refusal.message} Nothing was imported.") from None
    if agent.name != fields["name"]:
        arrival.note(entry, f"Its name was taken, so it is “{agent.name}”.")
    return agent


def role_of(entry: Entry, name: str) -> str:
    stated = entry.text("role").lower()
    if stated not in ("", "agent"):
        return stated
    return next((word for word in (slug(entry.slug), slug(name)) if word in Role.values), "")


def instructions_of(arrival: Arrival, entry: Entry) -> str:
    """With the Markdown files that lie beside its AGENTS.md, which that file may refer to by name."""
    package = arrival.package
    sections = ["" if entry.body.startswith(PLACEHOLDER) else entry.body]
    for path in package.below[entry.folder]:
        if path in package.unread and path.endswith(".md") and posixpath.dirname(path) == entry.folder:
            sections.append(f"# {posixpath.basename(path)}\n\n{package.text(path).strip()}")
            arrival.note(entry, f"{posixpath.basename(path)} is now part of its instructions.")
    return "\n\n".join(filter(None, sections))


def import_skills(arrival: Arrival) -> None:
    entries = arrival.package.entries["skill"]
    skills: Index[Skill] = Index(entries)
    # Deepest first, so that a skill inside another's folder keeps its own files.
    for entry in sorted(entries, key=lambda entry: -entry.path.count("/")):
        if entry.text("key").startswith(REFERENCES_OWN_SKILLS):
            arrival.note(entry, "This skill is part of the Node product, and was left out. Agents here get our own.")
            arrival.package.unread -= set(arrival.package.below[entry.folder])
        else:
            skills.rows[entry] = add_skill(arrival, entry)
    for entry, agent in arrival.agents.rows.items():
        refs = [ref for ref in entry.items("skills") if not str(ref).startswith(REFERENCES_OWN_SKILLS)]
        agent.skills.add(*filter(None, (arrival.find(skills, entry, "skill", ref) for ref in refs)))
    arrival.counts["skill"] = len(skills.rows)


def add_skill(arrival: Arrival, entry: Entry) -> Skill:
    package, files = arrival.package, {}
    for path in package.below[entry.folder]:
        if path in package.unread:
            package.reserve(path)
            files[path.removeprefix(f"{entry.folder}/")] = package.content(path)
    values = {"name": entry.text("name") or entry.slug, "description": entry.text("description"), "body": entry.body}
    header = entry.pick(*entry.values)
    if is_pointer(header):
        arrival.note(entry, "The package only points at this skill's full text, which was not downloaded.")
    fields = arrival.fit(entry, SkillBody, values, name="Skill")
    return create_skill(**arrival.owner, header=header, files=files, **fields)


def is_pointer(header: dict[str, Any]) -> bool:
    metadata = header.get("metadata")
    sources = metadata.get("sources") if isinstance(metadata, dict) else None
    return isinstance(sources, list) and any(
        isinstance(one, dict) and one.get("usage") == "referenced" for one in sources
    )
