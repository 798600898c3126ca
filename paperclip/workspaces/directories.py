"""An agent's working directories, and the access to them that its sandbox allows."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from agents.models import Agent
from paperclip.sandbox.mounts import Access
from paperclip.workspaces.git import WorkspaceError


@dataclass(frozen=True)
class Workspace:
    directory: Path
    branch: str = ""
    # The paths outside `directory` that a commit writes to. They exclude the repository's hooks and settings.
    git_paths: tuple[Path, ...] = ()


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


def access_of(agent: Agent, *others: Path, skills: Path | None, workspaces: Collection[Workspace] = ()) -> Access:
    """Return the parts of the data directory that the agent's sandbox shows."""
    root = worktrees_root()
    # Whole worktrees are mounted, because an agent could replace a project's folder inside one with a link.
    trees = [
        root.joinpath(*workspace.directory.relative_to(root).parts[:2]) for workspace in workspaces if workspace.branch
    ]
    directories = [path for workspace in workspaces for path in (workspace.directory, *workspace.git_paths)]
    return Access((own_directory(agent), *trees, *others), (skills,) if skills else (), tuple(directories))
