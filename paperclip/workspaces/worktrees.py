"""Creates a git worktree for each task, and removes it after the task is closed."""

import contextlib
import hashlib
import logging
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from goals.models import Project
from paperclip.sandbox.access import Access
from paperclip.stack import locks
from paperclip.workspaces.directories import Workspace, existing, worktrees_root
from paperclip.workspaces.git import WorkspaceError, git, is_versioned, resolves
from tasks.models import CLOSED, Task

logger = logging.getLogger(__name__)

KEPT_AFTER_CLOSING = timedelta(days=1)


def branch_of(identifier: str) -> str:
    return f"paperclip/{identifier}"


def task_workspace(project: Project, identifier: str, parent_identifier: str | None) -> Workspace:
    """Create the task's worktree if it is missing. An existing one is left unchanged. Makes no database query."""
    home = existing(project.workspace_path, f"project {project}")
    if not is_versioned(home):
        return Workspace(home, access=Access(write_paths=(home,)))
    # Worktrees are grouped by repository, because a task can change its project, and a project its directory.
    repository = git(home, "rev-parse", "--path-format=absolute", "--git-common-dir")
    tree = worktrees_root() / hashlib.sha256(repository.encode()).hexdigest()[:12] / identifier
    tree.parent.mkdir(parents=True, exist_ok=True)
    with locks.take(tree.parent / ".lock", locks.EXCLUSIVE):
        if not (tree / ".git").exists():
            inherits = parent_identifier and resolves(home, branch_of(parent_identifier))
            add_worktree(home, tree, branch_of(str(parent_identifier)) if inherits else project.workspace_ref or "HEAD")
    own = Path(git(tree, "rev-parse", "--absolute-git-dir"))
    # An agent can rewrite the worktree's .git file, and must not get access to other paths in its next run that way.
    if own.parent != Path(repository, "worktrees").resolve():
        raise WorkspaceError(f"{tree} is no longer a worktree of {home}. Move it away, and a new one is made.")
    shared = [Path(repository, name) for name in ("objects", "refs", "logs")]
    return Workspace(
        tree / git(home, "rev-parse", "--show-prefix"),
        branch_of(identifier),
        Access((tree,), write_paths=(own, *shared)),
    )


def add_worktree(repository: Path, tree: Path, base: str) -> None:
    branch = branch_of(tree.name)
    if not resolves(repository, f"refs/heads/{branch}"):
        if not resolves(repository, f"{base}^{{commit}}"):
            raise WorkspaceError(f"The repository at {repository} has no commit “{base}” to start a branch from.")
        git(repository, "branch", "--no-track", "--end-of-options", branch, base)
    if not tree.exists():
        with contextlib.suppress(WorkspaceError):
            git(repository, "worktree", "remove", str(tree))  # git still lists one that was deleted by hand
    git(repository, "worktree", "add", str(tree), branch)


def remove_finished_worktrees() -> None:
    """Remove the worktrees of closed tasks, if all their content is committed to a branch. The branches are kept."""
    trees = list(worktrees_root().glob("*/*/"))
    closed = Task.objects.filter(
        identifier__in=[tree.name for tree in trees],
        status__in=CLOSED,
        updated_at__lt=timezone.now() - KEPT_AFTER_CLOSING,
    )
    finished = set(closed.values_list("identifier", flat=True))
    for tree in (tree for tree in trees if tree.name in finished):
        try:
            with locks.take(tree.parent / ".lock", locks.EXCLUSIVE):
                if is_safe_to_remove(tree):
                    git(tree, "worktree", "remove", str(tree))
        except WorkspaceError as error:
            logger.warning("Kept the worktree of %s: %s", tree.name, error)


def is_safe_to_remove(tree: Path) -> bool:
    """Whether nothing would be lost. `git worktree remove` alone discards ignored files and commits on no branch."""
    changes = git(tree, "status", "--porcelain", "--untracked-files=normal", "--ignored")
    return not changes and bool(git(tree, "branch", "--show-current"))
