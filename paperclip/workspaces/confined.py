"""Runs a script in the sandbox, for git on a repository whose settings and hooks an agent can write."""

import subprocess
import tempfile
from pathlib import Path
from typing import IO

from paperclip.sandbox.access import Access
from paperclip.sandbox.commands import run_command
from paperclip.sandbox.environment import sandbox_environment
from paperclip.sandbox.process_tree import Command
from paperclip.sandbox.scratch import scratch_directory
from paperclip.workspaces.git import (
    GIT_TIMEOUT_SEC,
    QUIET_OPTIONS,
    SERVER_EMAIL,
    SERVER_NAME,
    GitError,
    identity_variables,
)
from paperclip.workspaces.progress import Stopped, is_stopped

MAX_OUTPUT = 16 * 2**20
PREAMBLE = f"""set -e
git() {{ command git {" ".join(QUIET_OPTIONS)} "$@"; }}
"""


def run_script(
    directory: Path,
    access: Access,
    script: str,
    *arguments: str,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | int | None = None,
) -> bytes:
    """Return the start of what the script printed, unless `stdout` takes it. It has no network and no secret."""
    with scratch_directory() as scratch, tempfile.TemporaryFile() as printed:
        env = sandbox_environment(scratch, scratch) | identity_variables(SERVER_NAME, SERVER_EMAIL)
        env |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
        words, access = ["/bin/sh", "-c", PREAMBLE + script, "git", *arguments], access | Access(writable=(scratch,))
        command = Command(words, directory, env, access, stdin, printed if stdout is None else stdout)
        result = run_command(command, timeout_sec=GIT_TIMEOUT_SEC, is_unwanted=is_stopped)
        if not result.succeeded:
            errors = f"{result.output}\n{result.problem}"
            raise Stopped if is_stopped() else GitError(f"Git in {directory}", result.returncode, errors)
        printed.seek(0)
        return printed.read(MAX_OUTPUT)
