"""The `process` adapter: any command, run once per heartbeat."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agents.models import Agent
from agents.outcome import Outcome, failure
from paperclip.adapters.base import Adapter, Finding
from paperclip.adapters.config_fields import list_field, number_field, text_field
from paperclip.adapters.environment import Environment, run_environment
from paperclip.adapters.run_context import RunContext
from paperclip.adapters.scripts import script_of
from paperclip.adapters.supervision import run_process
from paperclip.lib.db.connections import release_connection
from paperclip.lib.rest.serializers import ApiSerializer, parse
from paperclip.sandbox.environment import inherited_environment
from paperclip.secrets.keyring import Keyring
from paperclip.skills.files import install_skills
from paperclip.workspaces.directories import access_of, agent_directory

DEFAULT_TIMEOUT_SEC, DEFAULT_GRACE_SEC = 3600, 15
NO_COMMAND = "The agent has no command. Give it one in its settings."


class ProcessConfig(ApiSerializer):
    command = text_field("Command", "A path, or a name on PATH. No shell is involved.")
    args = list_field("Arguments", "Passed to the command as they are.")
    cwd = text_field("Working directory", "Empty: a folder of its own in the data directory.")
    env = Environment(
        label="Environment", help_text="Variables for its runs. Write a secret as ${secret:key}.", required=False
    )
    timeout_sec = number_field("Timeout in seconds", "Empty or 0: an hour.", 0, 7 * 86400)
    grace_sec = number_field("Grace in seconds", "Between being asked to stop and being killed. Empty: 15.", 0, 600)


def agent_environment(agent: Agent) -> dict[str, str]:
    """Return the environment of the agent's runs, without the variables that each run adds."""
    return inherited_environment() | Keyring(agent).values("env")


def find_program(command: str, env: Mapping[str, str], cwd: Path) -> str | None:
    return shutil.which(str(cwd / command) if os.sep in command else command, path=env.get("PATH"))


def examine_script(agent: Agent, command: str) -> Iterator[Finding]:
    script = script_of(command, agent.adapter_config.get("args", []))
    if script is None or os.path.exists(path := agent_directory(agent) / script):
        return
    if agent.worker_queue:
        yield Finding("script_missing", "warning", f"The script {path} is not on this machine. Its workers need it.")
    else:
        yield Finding("script_missing", "error", f"The script {path} does not exist.")


class ProcessAdapter(Adapter):
    label = "Process (any command)"
    Config = ProcessConfig

    def run(self, context: RunContext) -> Outcome:
        config: dict[str, Any] = parse(self.Config, context.agent.adapter_config)
        if not config.get("command"):
            return failure("not_configured", NO_COMMAND)
        context.timeout_sec = config.get("timeout_sec") or DEFAULT_TIMEOUT_SEC
        skills = {"PAPERCLIP_SKILLS_DIR": str(folder)} if (folder := install_skills(context.agent)) else {}
        release_connection()
        with tempfile.TemporaryDirectory(prefix="paperclip-run-", ignore_cleanup_errors=True) as scratch:
            return run_process(
                context,
                [config["command"], *config.get("args", [])],
                cwd=agent_directory(context.agent),
                env=run_environment(context) | skills | {"PAPERCLIP_SCRATCH_DIR": scratch},
                access=access_of(context.agent, Path(scratch), skills=folder),
                grace_sec=config.get("grace_sec", DEFAULT_GRACE_SEC),
            )

    def examine(self, agent: Agent) -> Iterator[Finding]:
        if not (command := agent.adapter_config.get("command")):
            yield Finding("not_configured", "error", NO_COMMAND)
        elif program := find_program(command, agent_environment(agent), agent_directory(agent)):
            yield Finding("command", "ok", f"The command is {program}. It was not run.")
            yield from examine_script(agent, command)
        else:
            yield Finding("command_missing", "error", f"“{command}” is not an executable file, nor a program on PATH.")
