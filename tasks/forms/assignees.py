"""The menu of assignees. A choice is an agent's id, a user's id, or `NOBODY`."""

from typing import Any

from agents.actor import person_name
from agents.forms.viewer import BaseViewer
from paperclip.lib.forms import Choices
from paperclip.lib.text import as_uuid
from tasks.models import Delivery, Status, Task
from tasks.queries.code_summary import code_words, delivery_words

NOBODY = "none"


def assignment_fields(choice: str, task: Task | None = None) -> dict[str, Any]:
    if as_uuid(choice):
        return {"assignee_agent_id": choice}
    if choice.isdecimal():
        return {"assignee_user_id": int(choice)}
    # A `todo` task must have an assignee, so the task moves to the backlog.
    to_backlog = {"status": Status.BACKLOG} if task and task.status == Status.TODO else {}
    return {"assignee_agent_id": None, "assignee_user_id": None, "offered_to_ids": [], **to_backlog}


def current_assignee(task: Task) -> tuple[str, str]:
    if task.assignee_agent:
        return str(task.assignee_agent_id), task.assignee_agent.name
    if task.assignee_user:
        return str(task.assignee_user_id), person_name(task.assignee_user)
    return ("", f"Offered to {len(task.offered_to_ids)}") if task.offered_to_ids else (NOBODY, "Nobody")


def assignee_choices(viewer: BaseViewer, task: Task) -> Choices:
    """Return whom the task can be given to. Work that has been started must stay somebody's."""
    if task.is_closed:
        return []
    is_started = task.status in (Status.IN_PROGRESS, Status.IN_REVIEW)
    return [*viewer.assignee_choices, *[(NOBODY, "Nobody")] * (not is_started)]


def assignee_menu(viewer: BaseViewer, task: Task) -> Choices:
    """Return the choices of a select, which must also have the task's present assignee."""
    choices, current = assignee_choices(viewer, task), current_assignee(task)
    return choices if current[0] in dict(choices) else [current, *choices]


def assignment_state(task: Task) -> Any:
    return task.assignee_agent_id, task.assignee_user_id, task.offered_to_ids


def standing(task: Task) -> str:
    reason = f" {task.blocked_reason}" if task.status == Status.BLOCKED else ""
    if task.delivery:
        reason = f" {delivery_words(task)}." * (task.delivery != Delivery.REVIEW) + f" {code_words(task)}".rstrip()
    return f"{current_assignee(task)[1]}, {task.get_status_display().lower()}, {task.priority} priority.{reason}"
