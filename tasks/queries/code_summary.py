"""A task's code in a few words, which the pages, the admin and messages share."""

from typing import Any

from django.db.models import Prefetch

from tasks.models import CheckStatus, Delivery, Task, TaskBranch
from tasks.models.branches import short

CHECK_WORDS: dict[str, str] = {
    CheckStatus.RUNNING: "Check running",
    CheckStatus.PASSED: "Check passed",
    CheckStatus.FAILED: "Check failed",
    CheckStatus.SETUP_FAILED: "Set-up failed",
    CheckStatus.INTERRUPTED: "Check interrupted",
}


def light_branches() -> "Prefetch[Any]":
    """Read each task's branch and check, without the long columns that only its own pages show."""
    branches = TaskBranch.objects.select_related("latest_check")
    return Prefetch("branch", branches.defer("commits", "uncommitted", "stray", "latest_check__output"))


def size_words(branch: TaskBranch) -> str:
    return f"{branch.file_count:,} file{'s' * (branch.file_count != 1)}, +{branch.added:,} -{branch.removed:,}"


def check_words(branch: TaskBranch) -> str:
    if branch.is_waived:
        return "Check waived"
    return CHECK_WORDS[branch.latest_check.status] if branch.latest_check else "Not checked"


def code_words(task: Task) -> str:
    """Say what a reviewer would approve. It is empty for a task that is not at a gate."""
    if not task.delivery or task.is_closed:
        return ""
    if not (branch := task.branch).head:
        return "" if task.is_at_server_gate else "No code changed."
    return f"Commit {short(branch.head)}: {size_words(branch)}. {check_words(branch)}."


def delivery_words(task: Task) -> str:
    """Say which gate the task's code is at, or where it has ended."""
    if task.delivery == Delivery.LANDED:
        return f"Landed on {task.branch.target}"
    if task.is_at_server_gate and task.is_escalated:
        return "Check held up" if task.delivery == Delivery.CHECKS else "Landing held up"
    if task.has_open_pull_request:
        return "Pull request open"
    return task.get_delivery_display()
