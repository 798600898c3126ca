"""What a worker reports about a task's pull request."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from tasks.models import Task
from tasks.rules.comments import add_system_comment
from tasks.services.gates import report, return_to_author


@report
def store(task: Task, state: dict[str, Any], note: str = "") -> None:
    task.branch.pull_request = state
    if note:
        add_system_comment(task, note)


@report
def relay(task: Task, state: dict[str, Any], reason: str) -> None:
    """The return and the record of what it holds are one transaction, so nothing is relayed twice or lost."""
    task.branch.pull_request = state
    return_to_author(task, reason)


@report
def wait_for_forge(task: Task, delay: timedelta, outage: str) -> None:
    """Trouble that the Board was told of stays as it is, so that it is not told again after the outage."""
    task.branch.set(due_at=timezone.now() + delay, pull_request=task.branch.pull_request | {"outage": outage})
