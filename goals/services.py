import uuid
from typing import Any

from agents.actor import Actor, referenced, service
from agents.models import Agent, Company
from agents.services.activity import record, save_and_record
from goals.models import Goal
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
