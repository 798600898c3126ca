from typing import Any

from paperclip.lib.errors import Invalid
from paperclip.lib.text import as_uuid
from tasks.models import Status, Task


def assignment_fields(choice: str, task: Task | None = None) -> dict[str, Any]:
    """Turn a choice in an assignee menu into fields. `choice` is an agent's id, a user's id, or empty for nobody."""
    if as_uuid(choice):
        return {"assignee_agent_id": choice}
    if choice.isdecimal() and len(choice) < 10:
        return {"assignee_user_id": int(choice)}
    if choice:
        raise Invalid("unknown_reference", "Choose an assignee from the list.")
    # A `todo` task must have an assignee, so the task moves to the backlog.
    to_backlog = {"status": Status.BACKLOG} if task and task.status == Status.TODO else {}
    return {"assignee_agent_id": None, "assignee_user_id": None, "offered_to_ids": [], **to_backlog}
