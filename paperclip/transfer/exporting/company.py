"""Writes a company as a package, in the layout of the Node product with keys of our own added."""

import shutil
import tempfile
import time
import uuid
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.db import connection, transaction

from agents.actor import Actor
from agents.models import Agent, AgentStatus, Company
from agents.serializers import CompanyBody
from agents.services.activity import record
from goals.models import Project
from goals.serializers import GoalBody, ProjectSerializer
from paperclip.company.project_serializers import render_workspace
from paperclip.company.serializers import AgentBody
from paperclip.lib.front_matter import write_page
from paperclip.lib.progress import Progress, no_progress
from paperclip.lib.rest.serializers import render
from paperclip.lib.text import slug
from paperclip.routines.serializers import RoutineBody, TriggerBody
from paperclip.secrets.entries import ENTRY_MAPS, SIGNING_SECRET, Config, entries
from paperclip.skills.files import files_of
from paperclip.transfer.exporting.tasks import export_tasks, task_slugs
from paperclip.transfer.exporting.writer import Manifest, Sink, Values, Writer, mask_of
from paperclip.transfer.importing.agents import HEARTBEAT, PROFILE
from paperclip.transfer.importing.context import PARTS
from paperclip.transfer.importing.projects import PROJECT, PROJECT_BUDGET, TOKEN_INPUT
from paperclip.transfer.importing.routines import ROUTINE, TRIGGER
from paperclip.transfer.packages.entries import SCHEMA_VERSION, present
from paperclip.transfer.packages.files import COMPANY_FILE
from paperclip.transfer.report import Notes


def export_company(*, actor: Actor, company_id: uuid.UUID, parts: frozenset[str] = frozenset(PARTS)) -> "Export":
    company = actor.get(Company, company_id)
    actor.require_admin(company_id, "export the company")
    return Export(actor, company, parts)


class Export:
    """The company is read only when the export is written. `notes` is complete after that."""

    def __init__(self, actor: Actor, company: Company, parts: frozenset[str]) -> None:
        self.actor, self.company, self.parts = actor, company, parts
        self.name, self.notes = slug(company.name) or company.task_prefix.lower(), Notes()

    def write_zip(self, file: IO[bytes], progress: Progress = no_progress) -> None:
        now = time.localtime()[:6]
        with zipfile.ZipFile(file, "w") as archive:

            def pack(path: str, content: IO[bytes], size: int) -> None:
                entry = zipfile.ZipInfo(f"{self.name}/{path}", now)
                entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, size
                with archive.open(entry, "w") as member:
                    shutil.copyfileobj(content, member)

            self.write_to(pack, progress)

    def write_to(self, sink: Sink, progress: Progress = no_progress, manifest: Manifest | None = None) -> None:
        with tempfile.TemporaryFile() as spool:
            with one_snapshot():
                out = Writer(sink, spool, mask_of(self.company), self.notes, manifest)
                CompanyWriter(self.company, out).write(self.name, self.parts)
                if "issues" in self.parts:
                    export_tasks(self.company, out, progress)
            # Attachments are read after the snapshot ends, since the storage may be remote. That is safe, because a
            # stored file never changes.
            out.finish(progress)
        record(self.actor, "company.exported", self.company)


@contextmanager
def one_snapshot() -> Iterator[None]:
    """Read from one consistent snapshot of the database, while agents keep writing to it."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic(), connection.cursor() as cursor:
        if is_outermost:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        # A plan cached while a table was small would scan all of it for each batch.
        cursor.execute("SET LOCAL plan_cache_mode = force_custom_plan")
        yield


class CompanyWriter:
    """Writes all of a company except its tasks and their labels."""

    def __init__(self, company: Company, out: Writer) -> None:
        self.company, self.out, self.slugs = company, out, out.slugs
        self.settings: Values = defaultdict(dict, schema="paperclip/v1", schemaVersion=SCHEMA_VERSION)

    def write(self, name: str, parts: frozenset[str]) -> None:
        values = render(CompanyBody, self.company)
        front = {"name": values.pop("name"), "slug": name, "schema": "agentcompanies/v1"}
        self.out.write(COMPANY_FILE, write_page(front, values.pop("description") or ""))
        self.settings["company"] = values
        if "agents" in parts:
            self.add_agents(with_skills="skills" in parts)
        if "skills" in parts:
            self.add_skills()
        self.add_goals()
        if "projects" in parts:
            self.add_projects()
        if "issues" in parts:
            self.add_routines()
        self.out.write_settings(self.settings)

    def add_agents(self, *, with_skills: bool) -> None:
        agents = list(self.company.agents.prefetch_related("skills").order_by("url_key"))
        self.slugs |= {agent.id: agent.url_key for agent in agents if agent.status != AgentStatus.PENDING_APPROVAL}
        for agent in agents:
            if agent.id not in self.slugs:
                self.out.notes.add(f"agent {agent.url_key}", "Its hire has not been approved, so it was left out.")
                continue
            front: Values = {"name": agent.name, "title": agent.title, "reportsTo": self.slugs.get(agent.reports_to_id)}
            front["skills"] = sorted(skill.url_key for skill in agent.skills.all()) if with_skills else []
            path = f"agents/{agent.url_key}/AGENTS.md"
            self.out.write_entry("agents", agent.url_key, path, present(front), agent.instructions)
            self.settings["agents"][agent.url_key] = self.agent_settings(agent)

    def agent_settings(self, agent: Agent) -> Values:
        """Return the agent's settings. Variables and headers are exported by name, without their values."""
        values, config = render(AgentBody, agent), dict(agent.adapter_config)
        self.note_private_values(f"agent {agent.url_key}", config)
        config.pop(SIGNING_SECRET, None)
        inputs = {key: {name: {"kind": "secret"} for name in config.pop(key, {})} for key in ENTRY_MAPS}
        settings = present(values, ["role", *(name for name in PROFILE if name != "title")]) | {
            "status": agent.status if agent.status == AgentStatus.TERMINATED else None,
            "adapter": {"type": agent.adapter_type, "config": config},
            "runtime": {"heartbeat": present(values["runtimeConfig"]["heartbeat"], HEARTBEAT)},
            "inputs": present(inputs),
        }
        return present(settings)

    def note_private_values(self, subject: str, config: Config) -> None:
        for path, _ in entries(config):
            self.out.notes.add(subject, f"The value of {path} is not exported. Set it again after an import.")

    def add_skills(self) -> None:
        for skill in self.company.skills.prefetch_related("files").order_by("url_key"):
            folder = f"skills/{skill.url_key}"
            for name, content in files_of(skill).items():
                self.out.write_bytes(f"{folder}/{name}", content)
            self.out.list_entry("skills", skill.url_key, skill.name, f"{folder}/SKILL.md")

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
            self.out.write_entry("projects", key, f"projects/{key}/PROJECT.md", present(front), project.description)
            goals = [self.slugs[goal_id] for goal_id in project.goal_ids]
            self.settings["projects"][key] = self.project_settings(project) | {"goals": goals}

    def project_settings(self, project: Project) -> Values:
        """As for an agent, variables are exported by name. So is the fact that the repository needs a token."""
        self.note_private_values(f"project {project.url_key}", project.private_values)
        workspace = {key: value for key, value in render_workspace(project).items() if value != []}
        names = {"env": workspace.pop("env"), "repository": [TOKEN_INPUT] if workspace.pop("repoToken") else []}
        inputs = {key: {name: {"kind": "secret"} for name in found} for key, found in names.items()}
        values = present(render(ProjectSerializer, project), (*PROJECT, *PROJECT_BUDGET))
        return present(values | {"workspace": present(workspace), "inputs": present(inputs)})

    def add_routines(self) -> None:
        routines = list(self.company.routines.prefetch_related("triggers").order_by("id"))
        self.slugs |= task_slugs(routine.parent_task_id for routine in routines)
        for number, routine in enumerate(routines, 1):
            key = f"routine-{number}-{slug(routine.title)}".rstrip("-")
            named = {"assignee": routine.assignee_agent_id, "project": routine.project_id}
            front = {"name": routine.title, "recurring": True} | self.out.references(named)
            self.out.write_entry("issues", key, f"tasks/{key}/TASK.md", front, routine.description)
            triggers = sorted(routine.triggers.all(), key=lambda trigger: trigger.id)
            self.settings["routines"][key] = (
                present(render(RoutineBody, routine) | {"variables": routine.variables}, ("status", *ROUTINE))
                | self.out.references({"goal": routine.goal_id, "parent": routine.parent_task_id})
                | {"triggers": [present(render(TriggerBody, trigger), TRIGGER) for trigger in triggers]}
            )
