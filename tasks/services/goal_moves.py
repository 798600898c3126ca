"""Moving a goal in its tree. A subtask must serve its parent's goal, so a move can change tasks."""

import uuid
from typing import Any

from agents.actor import Actor, service
from agents.services.activity import save_and_record
from goals.models import Goal
from goals.queries import serving_goal
from goals.services import edit_goal, update_goal
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Forbidden
from tasks.models import Task
from tasks.rules.dependencies import realign_goals


@service
def update_and_move_goal(*, actor: Actor, goal_id: uuid.UUID, **fields: Any) -> Goal:
    """Takes the fields of `update_goal`, and `parent_id`."""
    if "parent_id" in fields:
        move_goal(actor, goal_id, fields.pop("parent_id"))
    return update_goal(actor=actor, goal_id=goal_id, **fields)


def move_goal(actor: Actor, goal_id: uuid.UUID, parent_id: uuid.UUID | None) -> None:
    lock_company(actor.get(Goal, goal_id).company_id)
    goal = actor.lock(Goal, goal_id)
    if parent_id == goal.parent_id:
        return
    if not actor.has_full_access:
        raise Forbidden("board_only", "Moving a goal changes what others' tasks serve. Ask the CEO or the Board.")
    edit_goal(goal, {"parent_id": parent_id})
    save_and_record(actor, "goal.updated", goal, ["parent_id"])
    realign_goals(goal.company_id, serving_goal(Task.objects.filter(parent__isnull=False), goal.id))
