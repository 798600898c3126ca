"""Importing agents, their reporting lines and their skills."""

import posixpath
from typing import Any

from agents.models import Agent, AgentStatus, PauseReason, Role
from paperclip.company.serializers import AgentBody
from paperclip.company.services.agents import hire_agent, pause_agent, terminate_agent
from paperclip.lib.errors import Invalid
from paperclip.lib.ordering import dependency_order
from paperclip.lib.text import slug
from paperclip.skills.api import SkillBody
from paperclip.skills.models import Skill
from paperclip.skills.services import create_skill
from paperclip.transfer.importing.adapters import adapter_of
from paperclip.transfer.importing.context import ImportContext
from paperclip.transfer.packages.entries import Entry, Index
from paperclip.transfer.packages.files import folders_above, safe_path

PROFILE = ("title", "icon", "capabilities", "metadata", "budgetMonthlyCents", "budgetMonthlyTokens", "runCapCents")
HEARTBEAT = ("enabled", "intervalSec", "cron", "timezone", "wakeOnDemand", "proactive")
PAUSE_NOTE = "Imported. Check its command and instructions, then resume it."
# The Node product writes this for an agent that has no instructions.
PLACEHOLDER = "_No AGENTS instructions"
NODE_BUILT_IN_SKILLS = "paperclipai/paperclip/"


def included_paths(context: ImportContext, entry: Entry) -> list[str]:
    """Return the paths under `includes`. Every file is read anyway, so they only say who is in a team."""
    paths = []
    for item in entry.parts("includes", short_for="path"):
        ref = item.text("path", "url")
        path = "" if "://" in ref else safe_path(ref, entry.folder)
        if path in context.package.members or path in context.package.below:
            paths.append(path)
        else:
            context.note(entry, f"It includes “{ref}”, which is not in the package. Nothing is ever downloaded.")
    return paths


def team_managers(context: ImportContext) -> dict[Entry, Entry]:
    """Map each team member to the manager of the nearest team that contains it and is not managed by that member."""
    teams: Index[None] = Index(context.package.entries["team"])
    managers: dict[Entry, Entry | None] = {}
    around: dict[Entry, Entry] = {}
    for team in context.package.entries["team"]:
        context.note(team, "Teams follow the org chart here, so only its reporting lines were used.")
        managers[team] = context.agents.entry(ref, team) if (ref := team.text("manager")) else None
        for path in included_paths(context, team):
            if member := context.agents.by_path.get(path) or teams.by_path.get(path):
                around.setdefault(member, team)
    around |= {manager: team for team, manager in managers.items() if manager and team in around}
    for entry in [*managers, *context.package.entries["agent"]]:
        holders = (teams.by_path[folder] for folder in folders_above(entry.folder) if folder in teams.by_path)
        if holder := next(holders, None):
            around.setdefault(entry, holder)
    found = {}
    for agent in context.package.entries["agent"]:
        member, seen = agent, set()
        while (outer := around.get(member)) and outer not in seen and agent not in found:
            seen.add(member := outer)
            if (manager := managers[outer]) and manager is not agent:
                found[agent] = manager
    return found


def reporting_lines(context: ImportContext) -> dict[Entry, Entry | None]:
    """Map each agent to its manager. Its own `reportsTo`, even a null one, overrides its team's manager."""
    by_team, lines = team_managers(context), {}
    for entry in context.package.entries["agent"]:
        is_stated, ref = "reportsTo" in entry.values, entry.text("reportsTo")
        lines[entry] = context.agents.entry(ref, entry) if ref else None if is_stated else by_team.get(entry)
        if ref and lines[entry] is None:
            context.note(entry, f"Its manager “{ref}” is not in the package, so it reports to the Board.")
    return lines


def import_agents(context: ImportContext) -> None:
    lines = reporting_lines(context)
    order = dependency_order({entry: [manager] for entry, manager in lines.items()})
    terminated = []
    for done, entry in enumerate(order, 1):
        manager = context.agents.rows.get(above) if (above := lines[entry]) else None
        if above and manager is None:
            context.note(entry, "Its reporting line goes in a circle, so it reports to the Board.")
        agent = context.agents.rows[entry] = hire(context, entry, manager)
        if entry.text("status") == AgentStatus.TERMINATED:
            terminated.append(entry)
        pause_agent(actor=context.actor, agent_id=agent.id, reason=PauseReason.IMPORT, note=PAUSE_NOTE)
        context.options.progress("Hiring agents", done, len(order))
    for entry in terminated:
        context.agents.rows[entry] = terminate_agent(actor=context.actor, agent_id=context.agents.rows[entry].id)
    context.counts.update({"agent": len(order) - len(terminated), "terminated agent": len(terminated)})


def hire(context: ImportContext, entry: Entry, manager: Agent | None) -> Agent:
    values = entry.pick(*PROFILE)
    name = entry.text("name") or str(values.get("title") or entry.slug)
    runtime = entry.part("runtime")
    heartbeat = runtime.part("heartbeat")
    values |= {"name": name, "role": role_of(entry, name), "instructions": instructions_of(context, entry)}
    values["runtimeConfig"] = {"heartbeat": heartbeat.pick(*HEARTBEAT)}
    context.note_unread(runtime, "runtime.")
    context.note_unread(heartbeat, "runtime.heartbeat.")
    fields = context.validated_fields(entry, AgentBody, values, name="Agent") | adapter_of(context, entry)
    try:
        agent = hire_agent(**context.owner, reports_to_id=manager.id if manager else None, **fields)
    except Invalid as refusal:
        raise Invalid(refusal.code, f"{entry.path}: {refusal.message} Nothing was imported.") from None
    if agent.name != fields["name"]:
        context.note(entry, f"Its name was taken, so it is “{agent.name}”.")
    return agent


def role_of(entry: Entry, name: str) -> str:
    stated = entry.text("role").lower()
    if stated not in ("", "agent"):
        return stated
    return next((word for word in (slug(entry.slug), slug(name)) if word in Role.values), "")


def instructions_of(context: ImportContext, entry: Entry) -> str:
    """Return the agent's AGENTS.md, followed by the Markdown files beside it, which it may refer to by name."""
    package = context.package
    sections = ["" if entry.body.startswith(PLACEHOLDER) else entry.body]
    for path in package.below[entry.folder]:
        if path in package.unread and path.endswith(".md") and posixpath.dirname(path) == entry.folder:
            sections.append(f"# {posixpath.basename(path)}\n\n{package.text(path).strip()}")
            context.note(entry, f"{posixpath.basename(path)} is now part of its instructions.")
    return "\n\n".join(filter(None, sections))


def import_skills(context: ImportContext) -> None:
    entries = context.package.entries["skill"]
    skills: Index[Skill] = Index(entries)
    # Deepest first, so that a skill inside another's folder keeps its own files.
    for entry in sorted(entries, key=lambda entry: -entry.path.count("/")):
        if entry.text("key").startswith(NODE_BUILT_IN_SKILLS):
            context.note(entry, "This skill is part of the Node product, and was left out. Agents here get our own.")
            context.package.unread -= set(context.package.below[entry.folder])
        else:
            skills.rows[entry] = add_skill(context, entry)
    for entry, agent in context.agents.rows.items():
        refs = [ref for ref in entry.items("skills") if not str(ref).startswith(NODE_BUILT_IN_SKILLS)]
        agent.skills.add(*filter(None, (context.find(skills, entry, "skill", ref) for ref in refs)))
    context.counts["skill"] = len(skills.rows)


def add_skill(context: ImportContext, entry: Entry) -> Skill:
    package, files = context.package, {}
    for path in package.below[entry.folder]:
        if path in package.unread:
            package.reserve(path)
            files[path.removeprefix(f"{entry.folder}/")] = package.content(path)
    values = {"name": entry.text("name") or entry.slug, "description": entry.text("description"), "body": entry.body}
    header = entry.pick(*entry.values)
    if has_external_source(header):
        context.note(entry, "The package only points at this skill's full text, which was not downloaded.")
    fields = context.validated_fields(entry, SkillBody, values, name="Skill")
    return create_skill(**context.owner, header=header, files=files, **fields)


def has_external_source(header: dict[str, Any]) -> bool:
    metadata = header.get("metadata")
    sources = metadata.get("sources") if isinstance(metadata, dict) else None
    return isinstance(sources, list) and any(
        isinstance(one, dict) and one.get("usage") == "referenced" for one in sources
    )
