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
    """Run git without the repository's hooks or the server's settings, because agents can write to a repository."""
    no_hooks = ["-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false"]
    try:
        result = subprocess.run(
            ["git", "-C", str(directory), *no_hooks, *arguments],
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


def global_ignore_patterns(directory: Path) -> str:
    """Return the patterns in the user's global git ignore file."""
    with contextlib.suppress(WorkspaceError, OSError):
        path = git(directory, "config", "--path", "--default", "~/.config/git/ignore", "core.excludesFile")
        return Path(path).read_text(encoding="utf-8", errors="replace")
    return ""


def is_versioned(directory: Path) -> bool:
    """Whether the directory is a git repository, or a folder with files that a repository tracks."""
    if (directory / ".git").exists():
        return True
    return any((parent / ".git").exists() for parent in directory.parents) and bool(git(directory, "ls-files"))
