import uuid
from typing import Any

from agents.actor import Actor, referenced, service
from agents.models import Agent, Company
from agents.queries import set_unique_name
from agents.services.activity import record, save_and_record
from goals.models import Goal, Project
from paperclip.lib.db.locking import lock_company


def edit_goal(goal: Goal, fields: dict[str, Any]) -> None:
    """Set the goal's fields without saving. To change the parent, the caller must hold the company's lock."""
    referenced(Agent, goal.company_id, fields.get("owner_agent_id"))
    if fields.get("parent_id", goal.parent_id) != goal.parent_id:
        goal.place_under(referenced(Goal, goal.company_id, fields["parent_id"]))
    goal.set(**fields)


@service
def create_goal(*, actor: Actor, company_id: uuid.UUID, **fields: Any) -> Goal:
    goal = Goal(company=actor.get(Company, company_id))
    lock_company(company_id)
    edit_goal(goal, fields)
    goal.save()
    record(actor, "goal.created", goal)
    return goal


@service
def update_goal(*, actor: Actor, goal_id: uuid.UUID, **fields: Any) -> Goal:
    assert "parent_id" not in fields, "Moving a goal changes tasks too, so tasks.services.goal_moves does it."
    goal = actor.lock(Goal, goal_id)
    edit_goal(goal, fields)
    save_and_record(actor, "goal.updated", goal, fields.keys() - {"description"}, hidden=["description"])
    return goal


def edit_project(actor: Actor, project: Project, fields: dict[str, Any]) -> None:
    if any(fields[name] != getattr(project, name) for name in fields.keys() & {"workspace_path", "workspace_ref"}):
        actor.require_admin(project.company_id, "set a project's workspace")
    referenced(Agent, project.company_id, fields.get("lead_agent_id"))
    for goal_id in fields.get("goal_ids", []):
        referenced(Goal, project.company_id, goal_id)
    renamed = fields.get("name", project.name) != project.name
    project.set(**fields)
    if renamed:
        lock_company(project.company_id)
        set_unique_name(project, project.name)


@service
def create_project(*, actor: Actor, company_id: uuid.UUID, **fields: Any) -> Project:
    project = Project(company=actor.get(Company, company_id))
    edit_project(actor, project, fields)
    project.save()
    record(actor, "project.created", project)
    return project


@service
def update_project(*, actor: Actor, project_id: uuid.UUID, **fields: Any) -> Project:
    project = actor.lock(Project, project_id)
    edit_project(actor, project, fields)
    save_and_record(actor, "project.updated", project, fields)
    return project
