"""Where an agent works: its own directory, its project's, or a git worktree for one task."""

import contextlib
import hashlib
import logging
import os
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from agents.errors import Invalid
from agents.models import Agent
from goals.models import Project
from paperclip.adapters.environment import inherited_environment
from paperclip.adapters.mounts import Access
from paperclip.stack import locks
from tasks.models import CLOSED, Task

logger = logging.getLogger(__name__)

GIT_TIMEOUT_SEC = 600
KEPT_AFTER_CLOSING = timedelta(days=1)


class WorkspaceError(Invalid):
    def __init__(self, message: str) -> None:
        super().__init__("workspace_unavailable", message)


@dataclass(frozen=True)
class Place:
    directory: Path
    branch: str = ""
    # What a commit there writes to, besides the directory. Not the repository's hooks or settings.
    git_paths: tuple[Path, ...] = ()


def git(directory: Path, *arguments: str) -> str:
    """Agents can write to a repository, so the server runs none of its hooks and passes none of its own settings."""
    inert = ["-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false"]
    try:
        result = subprocess.run(
            ["git", "-C", str(directory), *inert, *arguments],
            env=inherited_environment() | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=GIT_TIMEOUT_SEC,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise WorkspaceError(f"Could not run git: {error}") from error
    if result.returncode:
        raise WorkspaceError(f"git {arguments[0]} failed in {directory}: {result.stderr.strip()[-500:]}")
    return result.stdout.strip()


def resolves(repository: Path, name: str) -> bool:
    with contextlib.suppress(WorkspaceError):
        return bool(git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", name))
    return False


def ignored_everywhere(directory: Path) -> str:
    """The user's own ignore patterns."""
    with contextlib.suppress(WorkspaceError, OSError):
        path = git(directory, "config", "--path", "--default", "~/.config/git/ignore", "core.excludesFile")
        return Path(path).read_text(encoding="utf-8", errors="replace")
    return ""


def existing(path: str, whose: str) -> Path:
    directory = Path(path).expanduser()
    if not directory.is_dir():
        raise WorkspaceError(f"The working directory of {whose}, {directory}, does not exist.")
    return directory.resolve()


def own_directory(agent: Agent) -> Path:
    return settings.DATA_DIR / "workspaces" / str(agent.id)


def agent_directory(agent: Agent) -> Path:
    if chosen := agent.adapter_config.get("cwd"):
        return existing(chosen, agent.name)
    own = own_directory(agent)
    own.mkdir(parents=True, exist_ok=True)
    return own


def worktrees_root() -> Path:
    return settings.DATA_DIR / "worktrees"


def access_of(agent: Agent, *others: Path, skills: Path | None, places: Collection[Place] = ()) -> Access:
    """What its sandbox shows of the data directory."""
    root = worktrees_root()
    # Whole worktrees, since an agent could make a link of a project's folder in one.
    trees = [root.joinpath(*place.directory.relative_to(root).parts[:2]) for place in places if place.branch]
    directories = [path for place in places for path in (place.directory, *place.git_paths)]
    return Access((own_directory(agent), *trees, *others), (skills,) if skills else (), tuple(directories))


def branch_of(identifier: str) -> str:
    return f"paperclip/{identifier}"


def is_versioned(directory: Path) -> bool:
    """A repository, or a folder that one tracks."""
    if (directory / ".git").exists():
        return True
    return any((parent / ".git").exists() for parent in directory.parents) and bool(git(directory, "ls-files"))


def task_place(project: Project, identifier: str, parent_identifier: str | None) -> Place:
    """Makes the task's worktree if need be, and otherwise leaves it exactly as it is. Asks no database."""
    home = existing(project.workspace_path, f"project {project}")
    if not is_versioned(home):
        return Place(home)
    # By repository, not by project: a task may change projects, and a project its directory.
    repository = git(home, "rev-parse", "--path-format=absolute", "--git-common-dir")
    tree = worktrees_root() / hashlib.sha256(repository.encode()).hexdigest()[:12] / identifier
    tree.parent.mkdir(parents=True, exist_ok=True)
    with locks.take(tree.parent / ".lock", locks.EXCLUSIVE):
        if not (tree / ".git").exists():
            inherits = parent_identifier and resolves(home, branch_of(parent_identifier))
            add_worktree(home, tree, branch_of(str(parent_identifier)) if inherits else project.workspace_ref or "HEAD")
    own = Path(git(tree, "rev-parse", "--absolute-git-dir"))
    # An agent can rewrite the worktree's pointer, which must not widen its next sandbox.
    if own.parent != Path(repository, "worktrees").resolve():
        raise WorkspaceError(f"{tree} is no longer a worktree of {home}. Move it away, and a new one is made.")
    shared = [Path(repository, name) for name in ("objects", "refs", "logs")]
    return Place(tree / git(home, "rev-parse", "--show-prefix"), branch_of(identifier), (own, *shared))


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


def remove_spent_worktrees() -> None:
    """Those of closed tasks that hold nothing but what their branch has. Branches stay."""
    trees = list(worktrees_root().glob("*/*/"))
    closed = Task.objects.filter(
        identifier__in=[tree.name for tree in trees],
        status__in=CLOSED,
        updated_at__lt=timezone.now() - KEPT_AFTER_CLOSING,
    )
    spent = set(closed.values_list("identifier", flat=True))
    for tree in (tree for tree in trees if tree.name in spent):
        try:
            with locks.take(tree.parent / ".lock", locks.EXCLUSIVE):
                if holds_nothing(tree):
                    git(tree, "worktree", "remove", str(tree))
        except WorkspaceError as error:
            logger.warning("Kept the worktree of %s: %s", tree.name, error)


def holds_nothing(tree: Path) -> bool:
    """Git itself would discard ignored files, and commits that are on no branch."""
    changes = git(tree, "status", "--porcelain", "--untracked-files=normal", "--ignored")
    return not changes and bool(git(tree, "branch", "--show-current"))
