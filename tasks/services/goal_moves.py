import uuid
from typing import Any

from agents.actor import Actor, service
from agents.services.activity import save_and_record
from goals.models import Goal
from goals.queries import serving_goal
from goals.services import edit_goal
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Forbidden
from tasks.models import Task
from tasks.rules.dependencies import realign_goals


@service
def update_goal(*, actor: Actor, goal_id: uuid.UUID, **fields: Any) -> Goal:
    lock_company(actor.get(Goal, goal_id).company_id)
    goal = actor.lock(Goal, goal_id)
    moved = fields.get("parent_id", goal.parent_id) != goal.parent_id
    if moved and not actor.has_full_access:
        raise Forbidden("board_only", "Moving a goal changes what others' tasks serve. Ask the CEO or the Board.")
    edit_goal(goal, fields)
    save_and_record(actor, "goal.updated", goal, fields.keys() - {"description"}, hidden=["description"])
    if moved:
        realign_goals(goal.company_id, serving_goal(Task.objects.filter(parent__isnull=False), goal.id))
    return goal
