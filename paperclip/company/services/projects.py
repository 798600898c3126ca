"""Creating and changing projects."""

import uuid
from typing import Any

from agents.actor import Actor, referenced, service
from agents.models import Agent, Company
from agents.queries import set_unique_name
from agents.services.activity import record, save_and_record
from goals.models import Goal, Project
from paperclip.company.services.workspace_settings import API_KEYS, Settings, changed_columns, with_settings
from paperclip.lib.db.locking import lock_company

PUBLIC_SETTINGS = {"workspace_path", "repo_url", "workspace_ref"}
# The whole company reads the history, so it names these without their values.
PRIVATE_FIELDS = {*API_KEYS, "private_values"} - PUBLIC_SETTINGS


@service
def create_project(*, actor: Actor, company_id: uuid.UUID, **fields: Any) -> Project:
    project = Project(company=actor.get(Company, company_id))
    lock_company(company_id)
    project = edited(actor, project, fields)
    project.save()
    record(actor, "project.created", project)
    return project


@service
def update_project(*, actor: Actor, project_id: uuid.UUID, **fields: Any) -> Project:
    """`fields` may hold workspace settings. Those that it does not name stay as they are."""
    lock_company(actor.get(Project, project_id).company_id)
    project = edited(actor, actor.lock(Project, project_id), fields)
    save_and_record(actor, "project.updated", project, fields.keys() - PRIVATE_FIELDS, hidden=PRIVATE_FIELDS)
    return project


def edited(actor: Actor, project: Project, fields: dict[str, Any]) -> Project:
    """The caller holds the company's lock, so that no name is taken and no secret is deleted meanwhile."""
    if settings := {name: fields[name] for name in API_KEYS if name in fields}:
        require_admin_for(actor, project, settings)
        project = with_settings(project, settings)
    referenced(Agent, project.company_id, fields.get("lead_agent_id"))
    for goal_id in fields.get("goal_ids", []):
        referenced(Goal, project.company_id, goal_id)
    renamed = fields.get("name", project.name) != project.name
    project.set(**{name: value for name, value in fields.items() if name not in settings})
    if renamed:
        set_unique_name(project, project.name)
    return project


def require_admin_for(actor: Actor, project: Project, settings: Settings) -> None:
    """Anybody may send back what they have read. A right guess at a private setting gets the same refusal."""
    if settings.keys() - PUBLIC_SETTINGS or changed_columns(project, settings):
        actor.require_admin(project.company_id, "set a project's workspace")
