from typing import Any

from paperclip.lib.errors import Invalid
from paperclip.lib.text import as_uuid
from tasks.models import Status, Task


def assignment_fields(choice: str, task: Task | None = None) -> dict[str, Any]:
    """What a person's choice in a menu asks of `task`: it is an agent's id, a person's, or empty for nobody."""
    if as_uuid(choice):
        return {"assignee_agent_id": choice}
    if choice.isdecimal() and len(choice) < 10:
        return {"assignee_user_id": int(choice)}
    if choice:
        raise Invalid("unknown_reference", "Choose an assignee from the list.")
    # A task to do is always somebody's, so it is parked.
    parked = {"status": Status.BACKLOG} if task and task.status == Status.TODO else {}
    return {"assignee_agent_id": None, "assignee_user_id": None, "offered_to_ids": [], **parked}
