"""Runs a project's set-up command in the sandbox, and keeps the caches that it fills."""

import uuid
from collections.abc import Mapping
from pathlib import Path

from django.conf import settings

from paperclip.lib.text import code_block
from paperclip.sandbox.access import ANY_HOST, Access
from paperclip.sandbox.commands import Result, run_command
from paperclip.sandbox.environment import sandbox_environment
from paperclip.sandbox.process_tree import Command
from paperclip.sandbox.scratch import scratch_directory
from paperclip.workspaces import progress
from paperclip.workspaces.progress import Stopped, WorkspaceError
from paperclip.workspaces.sources import Source

SETUP_TIMEOUT_SEC = 1800
SHOWN_OUTPUT = 3000
# Many tools install into the home. These lead an agent, whose home is another, to what set-up installed.
CACHE_VARIABLES = {
    "XDG_CACHE_HOME": "{}/.cache",
    "npm_config_cache": "{}/.npm",
    "CARGO_HOME": "{}/.cargo",
    "GOPATH": "{}/go",
    "GRADLE_USER_HOME": "{}/.gradle",
    "MAVEN_OPTS": "-Dmaven.repo.local={}/.m2/repository",
}


def cache_home(project_id: uuid.UUID, purpose: str = "setup") -> Path:
    home = settings.DATA_DIR / "homes" / f"{purpose}-{project_id}"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def cache_variables(home: Path) -> dict[str, str]:
    return {name: value.format(home) for name, value in CACHE_VARIABLES.items()}


def run_shell(
    script: str, directory: Path, home: Path, env: Mapping[str, str], access: Access, timeout_sec: float
) -> Result:
    """Run one of a project's commands. It stops at the first command that fails, also inside a pipe."""
    with scratch_directory() as scratch:
        variables = sandbox_environment(home, scratch) | cache_variables(home) | {"CI": "true"} | dict(env)
        # People write `source` and other words that only bash knows.
        shell = ["/bin/bash", "-o", "pipefail"] if Path("/bin/bash").exists() else ["/bin/sh"]
        words = [*shell, "-ec", script.replace("\r\n", "\n")]
        result = run_command(
            Command(words, directory, variables, access | Access(writable=(home, scratch))),
            timeout_sec=timeout_sec,
            write=lambda stream, text: progress.write(text),
            is_unwanted=progress.is_stopped,
        )
    if progress.is_stopped():
        raise Stopped
    return result


def ending_of(result: Result) -> str:
    code = result.returncode
    return result.problem or (f"It exited with code {code}." if code and code > 0 else "It was killed by a signal.")


def quoted_end(output: str) -> str:
    return code_block(output.rstrip()[-SHOWN_OUTPUT:] or "(no output)")


def run_setup(source: Source, directory: Path, home: Path, access: Access) -> None:
    progress.note(f"Setting up {directory}")
    online = access | Access(hosts=(ANY_HOST, *source.project.allowed_domains))
    result = run_shell(source.project.setup_command, directory, home, source.env, online, SETUP_TIMEOUT_SEC)
    if not result.succeeded:
        # It is masked first, because the cut could fall inside a secret.
        output = quoted_end(source.mask.apply(result.output))
        raise WorkspaceError(f"The project's set-up command failed. {ending_of(result)}\n\n{output}", "setup_failed")
