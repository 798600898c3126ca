"""The `process` adapter: any command, run once per heartbeat."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agents.models import Agent
from agents.outcome import Outcome, failure
from paperclip.adapters.base import Adapter
from paperclip.adapters.config_fields import list_field, number_field, paths_field, switch_field, text_field
from paperclip.adapters.confinement import Confinement, confine, find_program
from paperclip.adapters.environment import Environment, run_environment
from paperclip.adapters.run_context import RunContext
from paperclip.adapters.run_plan import RunPlan, planned_run
from paperclip.adapters.scripts import script_of
from paperclip.adapters.supervision import run_process
from paperclip.lib.db.connections import release_connection
from paperclip.lib.errors import Invalid
from paperclip.lib.findings import Finding
from paperclip.lib.rest.serializers import ApiSerializer, parse
from paperclip.sandbox.access import Access
from paperclip.sandbox.commands import run_command
from paperclip.sandbox.hidden import is_hidden
from paperclip.sandbox.process_tree import Command
from paperclip.sandbox.toolchains import installation_of
from paperclip.secrets.keyring import Keyring
from paperclip.skills.files import install_skills
from paperclip.stack.processes import python_module

DEFAULT_TIMEOUT_SEC, DEFAULT_GRACE_SEC = 3600, 15
TRIAL_SEC = 30
NO_COMMAND = "The agent has no command. Give it one in its settings."
DEMO_COMMAND = python_module("paperclip.demo.story")


class ProcessConfig(ApiSerializer):
    command = text_field("Command", "A path, or a name on PATH. No shell is involved.")
    args = list_field("Arguments", "Passed to the command as they are.")
    cwd = text_field("Working directory", "Empty: a folder of its own in the data directory.")
    env = Environment(
        label="Environment", help_text="Variables for its runs. Write a secret as ${secret:key}.", required=False
    )
    use_workspace = switch_field("Work in the task's workspace", "It then starts in the clone of its first task.")
    read_paths = paths_field("Readable paths", "Files and folders that its sandbox also shows.")
    write_paths = paths_field("Writable paths", "Files and folders that it may also change.")
    timeout_sec = number_field("Timeout in seconds", "Empty or 0: an hour.", 0, 7 * 86400)
    grace_sec = number_field("Grace in seconds", "Between being asked to stop and being killed. Empty: 15.", 0, 600)


def words_of(agent: Agent) -> list[str]:
    return [agent.adapter_config.get("command", ""), *agent.adapter_config.get("args", [])]


def access_of(agent: Agent, box: Confinement, cwd: Path) -> Access:
    command, *args = words_of(agent)
    programs = [cwd / path for path in (command if "/" in command else None, script_of(command, args)) if path]
    return box.access | Access(programs=tuple(programs), has_host_network=True)


def workspace_variables(plan: RunPlan) -> dict[str, str]:
    """Name the first task, because the run's wake may have been caused by another."""
    if not plan.workspaces:
        return {}
    task_id, workspace = next(iter(plan.workspaces.items()))
    values = {"TASK_ID": task_id, "DIR": workspace.directory, "BRANCH": workspace.branch}
    return {f"PAPERCLIP_WORKSPACE_{name}": str(value) for name, value in values.items() if value}


class ProcessAdapter(Adapter):
    label = "Process (any command)"
    Config = ProcessConfig

    def needs_sandbox(self, agent: Agent) -> bool:
        """The demo's agents are Paperclip's own scripts, so the demo also works where there is no sandbox."""
        return words_of(agent) != DEMO_COMMAND

    def run(self, context: RunContext) -> Outcome:
        agent = context.agent
        config: dict[str, Any] = parse(self.Config, agent.adapter_config)
        if not config.get("command"):
            return failure("not_configured", NO_COMMAND)
        context.timeout_sec = config.get("timeout_sec") or DEFAULT_TIMEOUT_SEC
        with contextlib.ExitStack() as stack:
            box = stack.enter_context(confine(agent))
            if config.get("use_workspace"):
                plan = stack.enter_context(planned_run(context))
            else:
                plan = RunPlan([], {}, box.directory, install_skills(agent))
            release_connection()
            skills = {"PAPERCLIP_SKILLS_DIR": str(plan.skills)} if plan.skills else {}
            command = Command(
                words_of(agent),
                plan.cwd,
                box.env | plan.env | run_environment(context) | skills | workspace_variables(plan),
                access_of(agent, box, plan.cwd) | plan.access,
                is_trusted=not self.needs_sandbox(agent),
            )
            return context.stop or run_process(context, command, grace_sec=config.get("grace_sec", DEFAULT_GRACE_SEC))

    def examine(self, agent: Agent) -> Iterator[Finding]:
        command, *args = words_of(agent)
        if not command:
            yield Finding("not_configured", "error", NO_COMMAND)
            return
        with confine(agent) as box:
            env, access = box.env | Keyring(agent).values("env"), access_of(agent, box, box.directory)

            def is_usable(test: str, path: Path | str) -> bool:
                words = ["/bin/sh", "-c", f'test {test} "$0"', str(path)]
                trial = Command(words, box.directory, env, access, is_trusted=not self.needs_sandbox(agent))
                if (result := run_command(trial, timeout_sec=TRIAL_SEC)).problem:
                    raise Invalid("launch_failed", f"{result.problem} {result.output}".strip())
                return result.succeeded

            if not (program := find_program(command, env, box.directory)):
                yield Finding(
                    "command_missing", "error", f"“{command}” is not an executable file, nor a program on PATH."
                )
                return
            if is_usable("-x", program):
                yield Finding("command", "ok", f"The command is {program}. It was not run.")
            else:
                yield not_shown("command_missing", program)
            # With a workspace, a relative path names a file of the repository.
            script = script_of(command, args)
            if script is None or (agent.adapter_config.get("useWorkspace") and not Path(script).is_absolute()):
                return
            if not (path := box.directory / script).exists():
                yield Finding("script_missing", "error", f"The script {path} does not exist.")
            elif not is_usable("-r", path):
                yield not_shown("script_missing", path)


def not_shown(code: str, path: Path | str) -> Finding:
    needed = installation_of(real := os.path.realpath(path)) or real
    remedy = "Move it out of the server's data." if is_hidden(real) else f"Add {needed} to its readable paths."
    return Finding(code, "error", f"Its sandbox does not show {path}. {remedy}")
