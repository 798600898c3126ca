"""A task's review policy, which is stored as JSON."""

import uuid
from typing import Any

from tasks.models.task import Task


def policy_of(wanted: list[dict[str, Any]]) -> dict[str, Any]:
    """Build the policy as it is stored. Stage ids come from positions, so sending it again changes nothing."""
    numbered = [
        {"id": str(uuid.UUID(int=number)), "type": "review", "participants": [], **stage}
        for number, stage in enumerate(wanted, 1)
    ]
    return {"mode": "normal", "commentRequired": True, "stages": numbered}


def stages(task: Task) -> list[dict[str, Any]]:
    return list(task.execution_policy["stages"]) if task.execution_policy else []
