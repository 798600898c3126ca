"""What the adapters of model CLIs share. A subclass says how its CLI is started and how its output is read."""

import contextlib
import dataclasses
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from agents.models import Agent, RunStatus
from agents.outcome import Outcome, failure
from agents.services.runs import stop_agent
from paperclip.adapters import cooldowns
from paperclip.adapters.base import Adapter
from paperclip.adapters.clis.config import DEFAULT_SESSION_TOKENS, CliConfig
from paperclip.adapters.clis.errors import CliError
from paperclip.adapters.clis.logins import Login, lent
from paperclip.adapters.clis.probes import Probe
from paperclip.adapters.clis.reader import GAVE_UP, Launch, Reader
from paperclip.adapters.clis.setup import Setup, servers_in
from paperclip.adapters.clis.tally import Tally
from paperclip.adapters.confinement import Confinement, confine, find_program
from paperclip.adapters.environment import run_environment
from paperclip.adapters.process import DEFAULT_GRACE_SEC, DEFAULT_TIMEOUT_SEC
from paperclip.adapters.prompt import build_prompt, read_instructions_file
from paperclip.adapters.run_context import RunContext
from paperclip.adapters.run_plan import planned_run, restore_mentions
from paperclip.adapters.supervision import run_process
from paperclip.lib.db.connections import release_connection
from paperclip.lib.db.locking import in_transaction, lock_row
from paperclip.lib.errors import Invalid, Refusal
from paperclip.lib.findings import Finding
from paperclip.lib.jobs import shutting_down
from paperclip.lib.rest.serializers import ApiSerializer, parse
from paperclip.lib.text import digest
from paperclip.sandbox.access import ANY_HOST, Access
from paperclip.sandbox.environment import inherited_environment
from paperclip.sandbox.process_tree import Command
from paperclip.sandbox.scratch import scratch_directory
from paperclip.secrets.keyring import Keyring
from paperclip.workspaces.directories import agent_directory

MCP_COMMAND = (sys.executable, "-I", "-m", "paperclip.mcp")
MCP_VARIABLES = ("PAPERCLIP_API_URL", "PAPERCLIP_API_KEY", "PAPERCLIP_RUN_ID")


def agent_environment(agent: Agent) -> dict[str, str]:
    return inherited_environment() | Keyring(agent).values("env")


class CliAdapter(Adapter):
    Config: ClassVar[type[ApiSerializer]] = CliConfig
    reader_class: ClassVar[type[Reader]]
    main_settings = ("model", "env", "cwd", "allowedDomains")
    streams_usage = True
    command: ClassVar[str]
    package: ClassVar[str]  # on npm
    provider: ClassVar[str]
    key_variables: ClassVar[tuple[str, ...]]
    login_variables: ClassVar[tuple[str, ...]] = ()  # the variables besides HOME that decide which login is used
    login_command: ClassVar[str]
    login_class: ClassVar[type[Login] | None] = None
    provider_hosts: ClassVar[tuple[str, ...]] = (ANY_HOST,)  # written as in `allowedDomains`
    quiet_variables: ClassVar[dict[str, str]] = {}  # these turn off telemetry and updates

    def arguments(self, launch: Launch) -> list[str]:
        """Return the CLI's arguments. The prompt is not among them, because it is sent on standard input."""
        raise NotImplementedError

    def variables(self, launch: Launch) -> dict[str, str]:
        """Return default environment variables, which the agent's own `env` overrides."""
        return {}

    def provider_variables(self, setup: Setup) -> dict[str, str]:
        """Return the default variables that “Test this agent” needs too."""
        return {}

    def hosts(self, setup: Setup) -> Iterable[str]:
        """Return the hosts that the CLI needs with these settings. The server of `baseUrl` is always allowed."""
        return self.provider_hosts

    def uses_login(self, config: Mapping[str, Any], env: Mapping[str, str]) -> bool:
        return not (self.key_variable(env) or config.get("base_url"))

    def login_of(self, config: Mapping[str, Any], env: Mapping[str, str]) -> Login | None:
        return self.login_class(env) if self.login_class and self.uses_login(config, env) else None

    def examine_access(self, probe: Probe) -> Iterator[Finding]:
        """Check that the CLI has an API key or a login."""
        raise NotImplementedError

    def needs_sandbox(self, agent: Agent) -> bool:
        return True

    def provider_of(self, agent: Agent) -> str:
        return self.provider

    def key_variable(self, env: Mapping[str, str]) -> str | None:
        return next((name for name in self.key_variables if env.get(name)), None)

    def account_of(self, agent: Agent) -> str:
        try:
            env = agent_environment(agent)
        except Refusal:
            return ""  # the agent's run fails with the same refusal, and reports it
        key = self.key_variable(env)
        login = [env.get(name) for name in ("HOME", *self.login_variables)]
        return digest(self.provider_of(agent), agent.adapter_config.get("baseUrl", ""), env[key] if key else login)

    def program(self, agent: Agent, env: Mapping[str, str]) -> str:
        command = agent.adapter_config.get("command") or self.command
        if program := find_program(command, env, agent_directory(agent)):
            return program
        raise Invalid(
            "command_missing",
            f"“{command}” was not found. Install {self.label} with `npm install -g {self.package}`, "
            "or give its path as the agent's command.",
        )

    def with_own_home(self, env: dict[str, str], box: Confinement) -> dict[str, str]:
        """A variable that names a CLI's folder only says whose login is used. The CLI keeps its files in the home."""
        chosen = self.login_class and self.login_class.variable
        return {name: value for name, value in (box.env | env).items() if name != chosen} | {"HOME": str(box.home)}

    @contextlib.contextmanager
    def set_up(self, agent: Agent, env: dict[str, str]) -> Iterator[Setup]:
        config = parse(self.Config, agent.adapter_config)
        login = self.login_of(config, inherited_environment() | env)
        with confine(agent) as box, scratch_directory() as files:
            yield Setup(config, self.with_own_home(env, box), box, files, login)

    def access(self, program: str, setup: Setup) -> Access:
        hosts = (*servers_in(setup.config, "base_url"), *self.hosts(setup))
        readable = (setup.files, *([setup.login.copy.parent] if setup.login else []))
        return setup.box.access | Access(readable=readable, programs=(Path(program),), hosts=hosts)

    def examine(self, agent: Agent) -> Iterator[Finding]:
        read_instructions_file(agent)
        program, env = self.program(agent, agent_environment(agent)), Keyring(agent).values("env")
        with self.set_up(agent, env) as setup, lent(setup.login, program, shutting_down.is_set) as problem:
            env = self.quiet_variables | self.provider_variables(setup) | setup.env
            probe = Probe(setup.config, env, setup.box, setup.files, setup.login, program, self.access(program, setup))
            yield (version := probe.version(self.label))
            if version.level == "ok":
                yield probe.shell()
                yield from self.examine_access(probe)
            if problem:
                yield Finding("login_expired", "error", f"{problem} {self.how_to_sign_in()}")

    def how_to_sign_in(self) -> str:
        return f"Run `{self.login_command}` as Paperclip's user, or give the agent {self.key_variables[0]}."

    def run(self, context: RunContext) -> Outcome:
        config, env = parse(self.Config, context.agent.adapter_config), run_environment(context)
        context.timeout_sec = config.get("timeout_sec") or DEFAULT_TIMEOUT_SEC
        program, fallback = (
            self.program(context.agent, inherited_environment() | env),
            cooldowns.fallback_in_use(context.agent, self.account_of(context.agent)),
        )
        reader = None
        try:
            with self.set_up(context.agent, env) as setup, planned_run(context) as plan:
                tally = Tally(context, plan, self.account_of(context.agent), self.provider_of(context.agent))
                model = fallback or config.get("model", "")
                env = self.with_own_home(plan.env | env, setup.box)
                launch = Launch(config, env, setup.box, setup.files, setup.login, context, model, plan, tally)
                with lent(setup.login, program, context.check) as problem:
                    if problem:
                        context.log.write("system", f"{problem}\n")
                    ended, reader = self.run_conversation(program, launch, build_prompt(context.run, plan))
            tally.close()
            return self.final_outcome(ended, reader, fallback)
        finally:
            if not (reader and reader.answered):
                restore_mentions(context)

    def run_conversation(self, program: str, launch: Launch, prompt: str) -> tuple[Outcome, Reader]:
        tally, context = launch.tally, launch.context
        if tally.conversation_tokens > launch.config.get("session_limit_tokens", DEFAULT_SESSION_TOKENS):
            context.log.write("system", "The conversation has grown too long to resume.\n")
            tally.start_new_conversation()
        resumes = bool(tally.session_id)
        ended, reader = self.attempt(program, launch, prompt)
        if resumes and not (reader.answered or context.stop) and self.error_of(ended, reader).may_be_caused_by_session:
            context.log.write("system", "The conversation could not be resumed, and is dropped.\n")
            tally.start_new_conversation()
            return self.attempt(program, launch, prompt)
        return ended, reader

    def attempt(self, program: str, launch: Launch, prompt: str) -> tuple[Outcome, Reader]:
        context, tally, reader = launch.context, launch.tally, self.reader_class(launch)
        if stop := context.check():
            return stop, reader
        which = f"resuming conversation {tally.session_id}" if tally.session_id else "new conversation"
        reader.note(f"{self.label}, {launch.model or 'default model'}, {which}, in {launch.agenda.cwd}")
        tally.conversation.characters += len(prompt)
        release_connection()
        with reader.standard_input(prompt) as stdin:
            defaults = self.quiet_variables | self.provider_variables(launch) | self.variables(launch)
            env, access = defaults | launch.env | {"PWD": str(launch.agenda.cwd)}, self.access(program, launch)
            words = [program, *self.arguments(launch)]
            command = Command(words, launch.agenda.cwd, env, access | launch.agenda.access, stdin)
            ended = run_process(
                context, command, grace_sec=launch.config.get("grace_sec", DEFAULT_GRACE_SEC), listener=reader
            )
        reader.close()
        return ended, reader

    def error_of(self, ended: Outcome, reader: Reader) -> CliError:
        return reader.cli_error or CliError(f"{ended.error} {reader.stderr_tail}".strip())

    def final_outcome(self, ended: Outcome, reader: Reader, fallback: str) -> Outcome:
        if ended.error_code not in ("", "adapter_failed", GAVE_UP.error_code):
            return ended  # the CLI never started, or was stopped
        if ended.error_code or reader.cli_error:
            outcome = self.handle_error(self.error_of(ended, reader), reader, fallback)
        elif not reader.answered:
            outcome = failure("no_output", f"{self.label} ended with no answer from a model. The log has its output.")
        elif not reader.finished:
            outcome = failure("incomplete_output", f"{self.label} ended in mid-answer, without reporting a result.")
        else:
            return ended
        return dataclasses.replace(outcome, exit_code=ended.exit_code, signal=ended.signal)

    def handle_error(self, cli_error: CliError, reader: Reader, fallback: str) -> Outcome:
        agent = reader.context.agent
        if cli_error.is_refused_login:
            reason = f"{self.label} is not signed in, or its key was refused. {self.how_to_sign_in()}"
            stop_agent_now(agent, f"{reason} Then resume the agent. It said: {cli_error.message}")
            return failure("login_refused", f"{reason} It said: {cli_error.message}")
        if cli_error.is_rate_limit:
            until = cooldowns.cool_down(
                agent, self.account_of(agent), fallback, cli_error.message, cli_error.reset, answered=reader.answered
            )
            error = f"The provider's limit was reached, until {until:%Y-%m-%d %H:%M:%S} UTC. {cli_error.message}"
            return Outcome(RunStatus.INTERRUPTED, "rate_limited", error)
        return failure("provider_error" if reader.cli_error else "adapter_failed", cli_error.message)


@in_transaction
def stop_agent_now(agent: Agent, reason: str) -> None:
    if (agent := lock_row(Agent, agent.id)).can_run:
        stop_agent(agent, reason)
        agent.save_changes()
