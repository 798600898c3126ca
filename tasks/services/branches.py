"""Stores what a worker has read from a task's branch and workspace."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from agents.actor import SYSTEM
from agents.models import Run
from paperclip.lib.db.locking import in_transaction
from tasks.models import ChangedFile, Delivery, Task, TaskBranch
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
    protected_paths: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Leftovers:
    """What is in a workspace and not on the task's branch in the repository."""

    uncommitted: list[str] = field(default_factory=list)
    stray: list[str] = field(default_factory=list)
    unpushed: str = ""
    run_ids: list[uuid.UUID] = field(default_factory=list)  # the runs that have worked there, and have all ended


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
    """From now on, the task is not checked for this run until its work has been collected.

    The run takes the place of any that ended without that, unless the check is already waiting for those.
    """
    branch = branch_row(task := lock_task(SYSTEM, task_id))
    earlier = branch.open_run_ids if task.delivery == Delivery.CHECKS else live_runs(branch.open_run_ids)
    branch.open_run_ids = sorted({*earlier, run_id})
    save_branch(task)


def live_runs(run_ids: list[uuid.UUID]) -> list[uuid.UUID]:
    live = Run.objects.filter(id__in=run_ids, lease_expires_at__isnull=False)
    return list(live.values_list("id", flat=True)) if run_ids else []


def uncollected_runs(branch: TaskBranch) -> set[uuid.UUID]:
    """Return the runs that have ended with work that the check must wait for. A person's work waits for none."""
    return {*branch.open_run_ids} - {*live_runs(branch.open_run_ids)} if branch.author_run_id else set()


@in_transaction
def close_workspace(task_id: uuid.UUID, run: Run | None, found: tuple[Leftovers, Snapshot | None]) -> None:
    """Store what was collected after a run, or with no `run`, after a crash."""
    branch, (leftovers, snapshot) = branch_row(task := lock_task(SYSTEM, task_id)), found
    closed = {*leftovers.run_ids, *([run.id] if run else [])} & {*branch.open_run_ids}
    if task.delivery == Delivery.CHECKS:
        # Once the check may have begun, only its worker changes what is shown. It also finds out why a branch is empty.
        snapshot = snapshot if snapshot and snapshot.head and branch.author_run_id in closed else None
        is_authors = branch.author_run_id in closed or bool(closed & uncollected_runs(branch))
    else:
        # A reviewer's run, one that lost an offer, or an old clone on another machine says nothing about the work.
        is_authors = not task.delivery and (run.agent_id == task.assignee_agent_id if run else bool(closed))
    branch.open_run_ids = [run_id for run_id in branch.open_run_ids if run_id not in closed]
    if is_authors:
        branch.set(uncommitted=leftovers.uncommitted, stray=leftovers.stray, collected=leftovers.unpushed)
        if snapshot and not task.is_closed:
            store_snapshot(branch, snapshot)
    save_branch(task)
