"""Runs git as the server. Use it only on a repository that no agent can write; `confined` is for the others."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from paperclip.sandbox.commands import POLL_SEC
from paperclip.sandbox.environment import inherited_environment
from paperclip.sandbox.watchdog import signal_group
from paperclip.workspaces.progress import Stopped, WorkspaceError, is_stopped

GIT_TIMEOUT_SEC = 1800
SHOWN_ERROR = 1000
# Git must start nothing by itself: no hook, no monitor, and no clean-up that could prune what a clone borrows.
QUIET_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
QUIET_OPTIONS = [word for setting in QUIET_SETTINGS for word in ("-c", setting)]
# The user's own settings could name a filter, which a repository's .gitattributes would then run.
NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
SERVER_NAME, SERVER_EMAIL = "Paperclip", "paperclip@paperclip.invalid"


class GitError(WorkspaceError):
    def __init__(self, action: str, returncode: int | None, errors: str, output: bytes = b"") -> None:
        lines = [line.strip() for line in errors.splitlines() if line.strip() and not line.startswith("hint:")]
        self.cause = " ".join(lines)[-SHOWN_ERROR:] or f"exit code {returncode}"
        self.returncode, self.output = returncode, output
        super().__init__(f"{action} failed: {self.cause}")


def identity_variables(name: str, email: str) -> dict[str, str]:
    values = {"NAME": name, "EMAIL": email}
    return {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in values.items()}


def text_of(output: bytes) -> str:
    return output.decode(errors="replace").strip()


def git_bytes(
    directory: Path,
    *arguments: str,
    env: Mapping[str, str] = NO_SETTINGS,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | int = subprocess.PIPE,
    pass_fds: Sequence[int] = (),
    timeout_sec: float = GIT_TIMEOUT_SEC,
) -> bytes:
    fixed = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
    try:
        # In a session of its own, ssh has no terminal on which to ask a question.
        process = subprocess.Popen(
            ["git", "-C", str(directory), *QUIET_OPTIONS, *arguments],
            env=inherited_environment() | identity_variables(SERVER_NAME, SERVER_EMAIL) | fixed | dict(env),
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except OSError as error:
        raise WorkspaceError(f"Could not run git ({error.strerror}). Install it on the worker's machine.") from error
    action = f"git {next(word for word in arguments if word[0] != '-' and '=' not in word)}"
    with process:
        deadline = time.monotonic() + timeout_sec
        while not is_stopped() and time.monotonic() < deadline:
            with contextlib.suppress(subprocess.TimeoutExpired):
                output, errors = process.communicate(timeout=POLL_SEC)
                if process.returncode:
                    raise GitError(action, process.returncode, text_of(errors), output)
                return output or b""
        # On SIGTERM git removes its lock files.
        signal_group(process.pid, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2)
        signal_group(process.pid, signal.SIGKILL)
    raise Stopped if is_stopped() else GitError(action, None, f"It did not end within {timeout_sec:g} seconds.")


def git(directory: Path, *arguments: str, env: Mapping[str, str] = NO_SETTINGS) -> str:
    return text_of(git_bytes(directory, *arguments, env=env))


def ask_git(directory: Path, *arguments: str) -> str | None:
    """Run a command that answers no with exit code 1, and return None for that."""
    try:
        return git(directory, *arguments)
    except GitError as error:
        if error.returncode == 1:
            return None
        raise
