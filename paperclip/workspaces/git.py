import contextlib
import os
import subprocess
from pathlib import Path

from paperclip.lib.errors import Invalid
from paperclip.sandbox.environment import inherited_environment

GIT_TIMEOUT_SEC = 600


class WorkspaceError(Invalid):
    def __init__(self, message: str) -> None:
        super().__init__("workspace_unavailable", message)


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


def is_versioned(directory: Path) -> bool:
    """A repository, or a folder that one tracks."""
    if (directory / ".git").exists():
        return True
    return any((parent / ".git").exists() for parent in directory.parents) and bool(git(directory, "ls-files"))
