"""An agent's working directories, and the access to them that its sandbox allows."""

from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from agents.models import Agent
from paperclip.sandbox.access import Access
from paperclip.sandbox.links import resolve
from paperclip.workspaces.progress import WorkspaceError


@dataclass(frozen=True)
class Workspace:
    directory: Path
    branch: str = ""
    access: Access = field(default_factory=Access)  # what a command needs in order to work there
    env: dict[str, str] = field(default_factory=dict, repr=False)
    # The commits that belong in the branch and conflict with it, by the task or branch that they come from.
    unmerged: dict[str, str] = field(default_factory=dict)


def existing(path: str, whose: str) -> Path:
    directory = Path(resolve(Path(path).expanduser())[0])
    if not directory.is_dir():
        raise WorkspaceError(f"The working directory of {whose}, {directory}, does not exist.")
    return directory


def own_directory(agent: Agent) -> Path:
    return settings.DATA_DIR / "workspaces" / str(agent.id)


def agent_directory(agent: Agent) -> Path:
    if chosen := agent.adapter_config.get("cwd"):
        return existing(chosen, agent.name)
    own = own_directory(agent)
    own.mkdir(parents=True, exist_ok=True)
    return own


def agent_access(agent: Agent, directory: Path) -> Access:
    """Return the access to what `agent_directory` returned. An agent keeps its own folder even if it has a `cwd`."""
    return Access(writable=(own_directory(agent),), write_paths=(directory,))
