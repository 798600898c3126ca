"""Stores what a worker has read from a task's branch and workspace."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from agents.actor import SYSTEM
from agents.models import Run
from paperclip.lib.db.locking import in_transaction
from tasks.models import ChangedFile, Task, TaskBranch
from tasks.queries.lookup import lock_task
from tasks.rules.gates import branch_row


@dataclass(frozen=True)
class Snapshot:
    """A branch, compared with its target. Without a `head` it changes nothing."""

    target: str = ""
    base: str = ""
    head: str = ""
    commits: list[dict[str, Any]] = field(default_factory=list)
    commit_count: int = 0
    files: list[ChangedFile] = field(default_factory=list)
    file_count: int = 0
    added: int = 0
    removed: int = 0


@dataclass(frozen=True)
class Leftovers:
    """What is in a workspace and not on the task's branch in the repository."""

    uncommitted: list[str] = field(default_factory=list)
    stray: list[str] = field(default_factory=list)
    unpushed: str = ""


def store_snapshot(branch: TaskBranch, snapshot: Snapshot) -> None:
    """The caller holds the task's lock. A reopened task keeps showing what it landed, until it has new work."""
    if branch.landed_at and not snapshot.head:
        return
    if snapshot.head != branch.head:
        branch.set(landed_commit="", landed_at=None, latest_check=None)
    branch.set(**{name: value for name, value in vars(snapshot).items() if name != "files"})
    branch.files.all().delete()
    for file in snapshot.files:
        file.id, file.branch = None, branch
    ChangedFile.objects.bulk_create(snapshot.files, batch_size=500)
    branch.save_changes()


def save_branch(task: Task) -> None:
    task.branch.save_changes()
    task.save_changes()


@in_transaction
def open_workspace(task_id: uuid.UUID, run_id: uuid.UUID) -> None:
    """From now on, the task is not checked for this run until its work has been collected."""
    branch = branch_row(task := lock_task(SYSTEM, task_id))
    awaited = {branch.author_run_id} & set(branch.open_run_ids) if task.is_at_server_gate else set()
    branch.open_run_ids = sorted({*live_runs(branch.open_run_ids), *filter(None, awaited), run_id})
    save_branch(task)


def live_runs(run_ids: list[uuid.UUID]) -> list[uuid.UUID]:
    live = Run.objects.filter(id__in=run_ids, lease_expires_at__isnull=False)
    return list(live.values_list("id", flat=True)) if run_ids else []


@in_transaction
def close_workspace(task_id: uuid.UUID, run: Run | None, found: tuple[Leftovers, Snapshot | None] | None) -> None:
    """Store what was collected after a run, or with no `run`, after a crash. `found` is None if that failed."""
    branch = branch_row(task := lock_task(SYSTEM, task_id))
    is_awaited = branch.author_run_id in branch.open_run_ids and (run is None or run.id == branch.author_run_id)
    if found or not (is_awaited and task.is_at_server_gate):
        others = [run_id for run_id in branch.open_run_ids if run is None or run_id != run.id]
        branch.open_run_ids = others if run else live_runs(others)
    # A reviewer's run, or one that lost an offer, says nothing about the author's work.
    is_authors = run is None or run.agent_id == task.assignee_agent_id
    if found and is_authors and (is_awaited or not task.delivery):
        leftovers, snapshot = found
        branch.set(uncommitted=leftovers.uncommitted, stray=leftovers.stray, collected=leftovers.unpushed)
        if snapshot and not task.is_closed:
            store_snapshot(branch, snapshot)
    save_branch(task)
