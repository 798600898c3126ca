"""Moves a target branch in the project's repository. It never forces, stashes or resets."""

import contextlib
from pathlib import Path

from paperclip.stack import locks
from paperclip.workspaces.git import GitError
from paperclip.workspaces.mirror import Mirror, Target
from paperclip.workspaces.progress import WorkspaceError, uninterrupted, wait_for_lock
from paperclip.workspaces.repository import local_git
from tasks.models.branches import TASK_BRANCHES, short

# This branch carries the new commits into the user's repository, and is then deleted.
CARRIER = f"{TASK_BRANCHES}landing"


class TargetMoved(Exception):
    """Someone else was first, so what was checked is no longer what would land."""


def checkout_of(mirror: Mirror, branch: str) -> Path | None:
    """Return the user's working tree that has the branch checked out."""
    if not (top := mirror.repository.checkout):
        return None
    for entry in local_git(top, "worktree", "list", "--porcelain", "-z").split("\0\0"):
        first, *others = entry.split("\0")
        if f"branch refs/heads/{branch}" in others:
            return Path(first.removeprefix("worktree "))
    return None


def turn_lock(mirror: Mirror) -> Path:
    return mirror.path.with_suffix(".landing")


def move_target(mirror: Mirror, target: Target, commit: str) -> None:
    """Raises TargetMoved. Projects that share a repository take turns, because they share the carrier too."""
    with wait_for_lock(turn_lock(mirror)):
        move_in_turn(mirror, target, commit)


def move_in_turn(mirror: Mirror, target: Target, commit: str) -> None:
    # A parent's branch is made by the first subtask that lands on it.
    expected = target.commit if mirror.tip(target.branch) else ""
    checkout = checkout_of(mirror, target.branch)
    try:
        if checkout:
            fast_forward(mirror, checkout, target, commit)
        else:
            mirror.push(target.branch, commit, expected)
    except GitError as error:
        mirror.fetch()
        if (tip := mirror.tip(target.branch)) and tip != target.commit:
            raise TargetMoved from error
        if checkout:
            advice = "Commit or put away the changes that are in the way. Nothing of yours was touched."
            raise WorkspaceError(
                f"It cannot land in your checkout {checkout}. {advice} Git said: {error.cause}"
            ) from error
        raise WorkspaceError(f"{mirror.repository} refused the push to {target.branch}: {error.cause}") from error


def fast_forward(mirror: Mirror, checkout: Path, target: Target, commit: str) -> None:
    mirror.push(CARRIER, commit, mirror.tip(CARRIER))
    try:
        state = local_git(checkout, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
        if state != [target.commit, f"refs/heads/{target.branch}"]:
            raise GitError("git merge", None, f"HEAD is not {target.branch}, at {short(target.commit)}.")
        options = ("--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures")
        # Stopping git half-way would leave the user's files partly changed.
        with uninterrupted():
            local_git(checkout, "-c", "submodule.recurse=false", "merge", *options, commit)
    finally:
        drop_carrier(mirror)


def drop_carrier(mirror: Mirror) -> None:
    with contextlib.suppress(WorkspaceError), uninterrupted():
        if carried := mirror.tip(CARRIER):
            mirror.push(CARRIER, "", carried)


def drop_abandoned_carrier(mirror: Mirror) -> None:
    """A worker that was killed during a landing has left it."""
    if lock := locks.try_take(turn_lock(mirror), locks.EXCLUSIVE):
        with lock:
            drop_carrier(mirror)
