"""Looks after the clones on this machine: publishes what a crash left behind, and frees the disk of closed tasks."""

import contextlib
import logging
from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone

from paperclip.lib.errors import Refusal
from paperclip.sandbox.scratch import remove_tree
from paperclip.stack import locks
from paperclip.workspaces.carry_over import carry_over, old_worktree, worktrees_root
from paperclip.workspaces.clones import Clone, stored_clones
from paperclip.workspaces.collecting import collect
from paperclip.workspaces.mirror import mirrors_root, remove_stale_locks, repack
from paperclip.workspaces.reporting import collect_and_report
from paperclip.workspaces.sources import Source, fetch_target
from tasks.models import Task
from tasks.queries.lineage import lineage_of
from tasks.services.branches import close_workspace

logger = logging.getLogger(__name__)

KEPT_AFTER_CLOSING = timedelta(days=1)


@contextlib.contextmanager
def logging_problems(what: object) -> Iterator[None]:
    try:
        yield
    except (Refusal, OSError) as error:
        logger.warning("Could not tidy %s: %s", what, error)


def tasks_named(identifiers: list[str]) -> dict[str, Task]:
    return Task.objects.select_related("project").in_bulk(identifiers, field_name="identifier")


def tidy_clones() -> None:
    carry_over_worktrees()
    clones = list(stored_clones())
    tasks = tasks_named([clone.identifier for clone in clones])
    for clone in clones:
        with logging_problems(clone.path):
            if (task := tasks.get(clone.identifier)) and task.company_id == clone.repository.company_id:
                tidy_clone(clone, task)
    for mirror in mirrors_root().glob("*.git"):
        with logging_problems(mirror):
            remove_stale_locks(mirror)
            repack(mirror)


def carry_over_worktrees() -> None:
    old = [tree.name for tree in worktrees_root().glob("*/*") if (tree / ".git").is_file()]
    for task in tasks_named(old).values():
        with logging_problems(f"the worktree of {task.identifier}"):
            if task.project and task.project.has_workspace and (repository := Source.of(task.project).repository()):
                with (clone := Clone(repository, task.identifier)).lock():
                    if not clone.exists and (tree := old_worktree(clone)):
                        carry_over(clone, tree, fetch_target(clone.mirror, task.project.workspace_ref).commit)


def tidy_clone(clone: Clone, task: Task) -> None:
    is_finished = task.is_closed and task.updated_at < timezone.now() - KEPT_AFTER_CLOSING
    if clone.record.is_collected and (clone.record.is_trimmed or not is_finished):
        return
    if clone.is_in_use:
        return
    source = Source.of(task.project) if task.project and task.project.has_workspace else None
    # The task may have moved to another repository, whose token must not be sent to this one.
    if source and (repository := source.repository()) and repository.key == clone.repository.key:
        clone.repository = repository
        if not clone.record.is_collected:
            close_workspace(task.id, None, collect_and_report(clone, source, lineage_of(task)))
    with clone.lock():
        found = collect(clone) if clone.exists else None
        if not is_finished or not (unused := locks.try_take(clone.file("use"), locks.EXCLUSIVE)):
            return
        with unused:
            if found and (found.uncommitted or found.stray or found.problem):
                clone.run("git clean --quiet --force -d -X")
                clone.record.is_trimmed, clone.record.setup_command = True, ""
                clone.save()
            else:
                discard(clone)


def discard(clone: Clone) -> None:
    """It is moved first, so that a crash cannot leave half a clone that looks like one with deleted files."""
    if clone.exists:
        remove_tree(doomed := clone.path.with_name(f"{clone.path.name}.old"))
        clone.path.rename(doomed)
        remove_tree(doomed)
    clone.file("json").unlink(missing_ok=True)
