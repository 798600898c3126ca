"""The system blocks a task: for a breaker, a cancelled parent or blocker, or a request to the Board."""

from agents.actor import SYSTEM
from agents.models import Agent
from tasks.lifecycle import move
from tasks.models import Status, Task
from tasks.thread import add_comment, add_system_comment
from tasks.waiting import raise_block

STOPPABLE = (Status.TODO, Status.IN_PROGRESS, Status.BLOCKED)


def stop_and_escalate(task: Task, reason: str, owner: Agent | None) -> None:
    """The system blocks a task, saying why in its thread."""
    if task.status == Status.BLOCKED:
        comment = add_system_comment(task, reason)
    else:
        comment = add_comment(task, SYSTEM, reason)
        move(task, Status.BLOCKED, SYSTEM, comment)
    raise_block(task, comment, owner)
