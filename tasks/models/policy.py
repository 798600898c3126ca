import uuid
from typing import Any

from tasks.models.task import Task


def policy_of(wanted: list[dict[str, Any]]) -> dict[str, Any]:
    """As it is stored. Stage ids come from their position, so that sending the same policy again changes nothing."""
    numbered = [
        {"id": str(uuid.UUID(int=number)), "type": "review", "participants": [], **stage}
        for number, stage in enumerate(wanted, 1)
    ]
    return {"mode": "normal", "commentRequired": True, "stages": numbered}


def stages(task: Task) -> list[dict[str, Any]]:
    return list(task.execution_policy["stages"]) if task.execution_policy else []
