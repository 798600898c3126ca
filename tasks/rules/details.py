"""Sets the fields that describe a task, such as its title and goal. Both creating and updating use this."""

from typing import Any

from agents.actor import Actor, referenced
from goals.models import Goal, Project
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Invalid
from tasks.models import MAX_LABELS, Label, Task
from tasks.queries.lookup import lock_another
from tasks.queries.warnings import is_vague
from tasks.rules.dependencies import is_within_goal, set_parent

PLAIN_FIELDS = ("title", "description", "priority", "billing_code")
DETAIL_FIELDS = (*PLAIN_FIELDS, "project_id", "goal_id", "parent_id", "label_ids")


def set_details(task: Task, actor: Actor, fields: dict[str, Any]) -> None:
    task.set(**{name: fields[name] for name in PLAIN_FIELDS if name in fields})
    if "description" in fields or task._state.adding:
        task.brief_is_vague = is_vague(task.description)
    if task.is_cross_team and not task.billing_code:
        raise Invalid("billing_code_required", "A cross-team task always has a billing code.")
    if "project_id" in fields:
        task.project = referenced(Project, task.company_id, fields["project_id"])
    if "label_ids" in fields:
        task.label_ids = list(dict.fromkeys(fields["label_ids"]))
        if len(task.label_ids) > MAX_LABELS:
            raise Invalid("too_many", f"A task can have at most {MAX_LABELS} labels.")
        for label_id in task.label_ids:
            referenced(Label, task.company_id, label_id)
    if "parent_id" in fields:
        set_parent(task, actor, fields["parent_id"])
    if "goal_id" in fields:
        task.goal = referenced(Goal, task.company_id, fields["goal_id"])
    if task.parent_id and fields.keys() & {"parent_id", "goal_id"}:
        follow_parents_goal(task, lock_another(task.company_id, task.parent_id), chosen=bool(fields.get("goal_id")))
    elif task.has_links and "goal_id" in fields:
        lock_company(task.company_id)  # The goals of its subtasks will change too.


def follow_parents_goal(task: Task, parent: Task, *, chosen: bool) -> None:
    if is_within_goal(task.goal_id, parent.goal_id):
        return
    if chosen:
        raise Invalid(
            "unrelated_goal",
            f"A subtask serves the goal of {parent.identifier}. Choose that goal, one below it, or none.",
        )
    task.goal_id = parent.goal_id
