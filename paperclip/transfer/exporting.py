"""Writing a company as a package, in the reference's layout with keys of our own added."""

import re
import uuid
import zipfile
from collections import defaultdict
from functools import partial
from typing import IO, Any

import orjson
from django.db import connection, transaction
from django.db.models.fields.files import FieldFile

from agents.activity import record
from agents.actor import Actor
from agents.api.serializers import CompanyBody
from agents.errors import Invalid
from agents.models import Agent, AgentStatus, Company
from agents.rest.json import dumps
from agents.rest.serializers import render
from agents.text import slug
from goals.serializers import GoalBody, ProjectSerializer
from paperclip.routines.serializers import RoutineBody, TriggerBody
from paperclip.secrets.encryption import unseal
from paperclip.secrets.entries import ENTRY_MAPS, SIGNING_SECRET, entries
from paperclip.secrets.masking import Mask
from paperclip.secrets.models import SecretVersion
from paperclip.secrets.parsers import masked
from paperclip.skills.delivery import files_of
from paperclip.staffing.serializers import AgentBody
from paperclip.transfer import plans, staff
from paperclip.transfer.arrival import PARTS
from paperclip.transfer.files import COMPANY_FILE, MOST_FILES, PACKAGE_LIMIT, TEXT_LIMIT, Member, Members
from paperclip.transfer.markup import write_page, write_yaml
from paperclip.transfer.package import SCHEMA_VERSION, SETTINGS_FILES, present
from paperclip.transfer.report import Remarks
from paperclip.transfer.task_export import TaskExport

Values = dict[str, Any]
# A variable with such a name holds a credential, even if it was not stored as a secret.
SOUNDS_SECRET = re.compile("key|token|secret|passw|auth|credential|cookie", re.IGNORECASE)


def read_stored(file: FieldFile) -> bytes:
    try:
        with file.open("rb") as content:
            return bytes(content.read())
    except OSError as error:
        raise Invalid("file_unreadable", f"The attachment stored as {file.name} cannot be read: {error}") from None


def mask_of(company: Company) -> Mask:
    stored = SecretVersion.objects.filter(secret__company=company).values_list("value", flat=True)
    typed = [
        unseal(entry["value"]) or ""
        for config in company.agents.values_list("adapter_config", flat=True)
        for path, entry in entries(config)
        if entry["type"] == "plain" and SOUNDS_SECRET.search(path)
    ]
    return Mask([*stored, *typed])


class Export:
    def __init__(self, company: Company) -> None:
        self.company, self.name = company, slug(company.name) or company.task_prefix.lower()
        self.members: Members = {}
        self.notes, self.mask = Remarks(), mask_of(company)
        self.settings: Values = defaultdict(dict, schema="paperclip/v1", schemaVersion=SCHEMA_VERSION)
        self.manifest: dict[str, list[Values]] = {part: [] for part in PARTS}
        self.slugs: dict[uuid.UUID | None, str] = {}

    def clean(self, path: str, value: Any) -> Any:
        """Plain JSON data, without any secret that someone pasted into it."""
        plain = orjson.loads(dumps(value))
        safe = masked(plain, self.mask) if self.mask.spellings else plain
        if safe != plain:
            self.notes.add(path, "A secret's value was taken out of this file.")
        return safe

    def write(self, path: str, text: str) -> None:
        self.members[path] = Member.of(self.clean(path, text).encode())

    def write_entry(self, part: str, key: str, path: str, front: Values, body: str) -> None:
        front = self.clean(path, front)
        self.write(path, write_page(front, body))
        self.manifest[part].append({"slug": key, "name": front["name"], "path": path})

    def write_blob(self, digest: str, size: int, file: FieldFile) -> None:
        self.members[f"blobs/{digest}"] = Member(size, partial(read_stored, file))

    def fill(self, parts: frozenset[str]) -> None:
        values = render(CompanyBody, self.company)
        front = {"name": values.pop("name"), "slug": self.name, "schema": "agentcompanies/v1"}
        self.write(COMPANY_FILE, write_page(front, values.pop("description") or ""))
        self.settings["company"] = values
        if "agents" in parts:
            self.add_agents(with_skills="skills" in parts)
        if "skills" in parts:
            self.add_skills()
        self.add_goals()
        if "projects" in parts:
            self.add_projects()
        if "issues" in parts:
            TaskExport(self).add()
            self.add_routines()
        self.members[SETTINGS_FILES[0]] = Member.of(write_yaml(self.clean(SETTINGS_FILES[0], self.settings)).encode())
        self.warn_of_size()

    def add_agents(self, *, with_skills: bool) -> None:
        agents = list(self.company.agents.prefetch_related("skills").order_by("url_key"))
        self.slugs |= {agent.id: agent.url_key for agent in agents if agent.status != AgentStatus.PENDING_APPROVAL}
        for agent in agents:
            if agent.id not in self.slugs:
                self.notes.add(f"agent {agent.url_key}", "Its hire has not been approved, so it was left out.")
                continue
            front: Values = {"name": agent.name, "title": agent.title, "reportsTo": self.slugs.get(agent.reports_to_id)}
            front["skills"] = sorted(skill.url_key for skill in agent.skills.all()) if with_skills else []
            path = f"agents/{agent.url_key}/AGENTS.md"
            self.write_entry("agents", agent.url_key, path, present(front), agent.instructions)
            self.settings["agents"][agent.url_key] = self.agent_settings(agent)

    def agent_settings(self, agent: Agent) -> Values:
        """Variables and headers go by name only."""
        values, config = render(AgentBody, agent), dict(agent.adapter_config)
        for path, _ in entries(config):
            self.notes.add(
                f"agent {agent.url_key}", f"The value of {path} is not exported. Set it again after an import."
            )
        config.pop(SIGNING_SECRET, None)
        inputs = {key: {name: {"kind": "secret"} for name in config.pop(key, {})} for key in ENTRY_MAPS}
        settings = present(values, ["role", *(name for name in staff.PROFILE if name != "title")]) | {
            "status": agent.status if agent.status == AgentStatus.TERMINATED else None,
            "adapter": {"type": agent.adapter_type, "config": config},
            "runtime": {"heartbeat": present(values["runtimeConfig"]["heartbeat"], staff.HEARTBEAT)},
            "inputs": present(inputs),
        }
        return present(settings)

    def add_skills(self) -> None:
        for skill in self.company.skills.prefetch_related("files").order_by("url_key"):
            folder = f"skills/{skill.url_key}"
            for name, content in files_of(skill).items():
                # Latin-1 maps bytes to characters one to one, so the mask works on any file.
                self.members[f"{folder}/{name}"] = Member.of(
                    self.clean(folder, content.decode("latin-1")).encode("latin-1")
                )
            self.manifest["skills"].append({"slug": skill.url_key, "name": skill.name, "path": f"{folder}/SKILL.md"})

    def add_goals(self) -> None:
        goals = list(self.company.goals.order_by("id"))
        self.slugs |= {goal.id: f"goal-{number}" for number, goal in enumerate(goals, 1)}
        for goal in goals:
            values = present(render(GoalBody, goal), ("title", "description", "level", "status"))
            values |= {"parent": self.slugs.get(goal.parent_id), "owner": self.slugs.get(goal.owner_agent_id)}
            self.settings["goals"][self.slugs[goal.id]] = present(values)

    def add_projects(self) -> None:
        for project in self.company.projects.order_by("id"):
            key = self.slugs[project.id] = project.url_key
            front = {"name": project.name, "owner": self.slugs.get(project.lead_agent_id)}
            self.write_entry("projects", key, f"projects/{key}/PROJECT.md", present(front), project.description)
            values = present(render(ProjectSerializer, project), (*plans.PROJECT, *plans.PROJECT_BUDGET))
            self.settings["projects"][key] = values | {"goals": [self.slugs[goal_id] for goal_id in project.goal_ids]}

    def add_routines(self) -> None:
        for number, routine in enumerate(self.company.routines.prefetch_related("triggers").order_by("id"), 1):
            key = f"routine-{number}-{slug(routine.title)}".rstrip("-")
            named = {"assignee": routine.assignee_agent_id, "project": routine.project_id}
            front = {"name": routine.title, "recurring": True} | self.references(named)
            self.write_entry("issues", key, f"tasks/{key}/TASK.md", front, routine.description)
            triggers = sorted(routine.triggers.all(), key=lambda trigger: trigger.id)
            self.settings["routines"][key] = (
                present(render(RoutineBody, routine) | {"variables": routine.variables}, ("status", *plans.ROUTINE))
                | self.references({"goal": routine.goal_id, "parent": routine.parent_task_id})
                | {"triggers": [present(render(TriggerBody, trigger), plans.TRIGGER) for trigger in triggers]}
            )

    def references(self, ids: dict[str, uuid.UUID | None]) -> Values:
        return {name: self.slugs[row_id] for name, row_id in ids.items() if row_id in self.slugs}

    def warn_of_size(self) -> None:
        total = sum(member.size for member in self.members.values())
        text = sum(member.size for path, member in self.members.items() if not path.startswith("blobs/"))
        if total > PACKAGE_LIMIT or text > TEXT_LIMIT or len(self.members) > MOST_FILES:
            self.notes.add("company", "This package is larger than an import accepts. Move it with a backup instead.")

    def write_zip(self, file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, member in self.members.items():
                archive.writestr(f"{self.name}/{path}", member.read())


def export_company(*, actor: Actor, company_id: uuid.UUID, parts: frozenset[str] = frozenset(PARTS)) -> Export:
    company = actor.get(Company, company_id)
    actor.require_board("export the company")
    is_outermost = not connection.in_atomic_block
    with transaction.atomic(), connection.cursor() as cursor:
        if is_outermost:  # one snapshot, while agents go on working
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        export = Export(company)
        export.fill(parts)
    record(actor, "company.exported", company)
    return export
