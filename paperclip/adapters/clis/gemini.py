import json
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any

from django.conf import settings

from paperclip.adapters.clis.acp import AcpReader
from paperclip.adapters.clis.base import MCP_COMMAND, MCP_VARIABLES, CliAdapter
from paperclip.adapters.clis.clouds import GOOGLE_TOKEN_HOSTS, vertex_hosts
from paperclip.adapters.clis.config import CliConfig, env_field, turns_field
from paperclip.adapters.clis.probes import CLOUD_UNTESTED, Probe, login_finding
from paperclip.adapters.clis.reader import PLACEHOLDER_KEY, Event, Launch, option
from paperclip.adapters.clis.session_files import find_files
from paperclip.adapters.clis.setup import Setup, is_on, servers_in
from paperclip.adapters.clis.stored_logins import GeminiLogin
from paperclip.adapters.clis.tally import tokens
from paperclip.lib.findings import Finding
from paperclip.sandbox.scratch import remove_tree

API_URL = "https://generativelanguage.googleapis.com"
LOGIN_URL = "https://cloudcode-pa.googleapis.com"
SIGN_IN_PROMPT = "Please visit the following URL"
VERTEX_SWITCH = "GOOGLE_GENAI_USE_VERTEXAI"
URL_VARIABLES = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT")


class GeminiConfig(CliConfig):
    env = env_field("GEMINI_API_KEY")
    max_turns_per_run = turns_field()


def method_of(setup: Setup) -> str:
    if is_on(setup.env, VERTEX_SWITCH):
        return "vertex-ai"
    return "oauth-personal" if setup.login else "gemini-api-key"


def adopt_earlier_home(launch: Launch) -> None:
    """Move the conversations that earlier releases kept in a folder of their own."""
    if (earlier := settings.DATA_DIR / "gemini" / str(launch.context.agent.id)).exists():
        launch.change_home('test -e .gemini || mv "$1/.gemini" . || true', earlier, also=(earlier,))
        remove_tree(earlier)


class GeminiReader(AcpReader):
    """Gemini CLI refuses to edit a build file, or to run a command that a tool quoted, unless a client approves.

    It reports usage only at the end, and only for this run. Its session file has the usage of each request.
    """

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.tally.covered = launch.login is not None
        self.counted: set[str] = set()
        self.earlier = self.tally.booked

    def write(self, stream: str, text: str) -> None:
        """Without a valid login, it asks for a code and waits."""
        if self.is_prompted or SIGN_IN_PROMPT not in text:
            super().write(stream, text)
        else:
            self.give_up("It asked for someone to sign in.", HTTPStatus.UNAUTHORIZED)

    def mcp_servers(self) -> list[Event]:
        # The CLI hides variables that look like keys from an MCP server, unless the server's `env` gives them.
        env = [{"name": name, "value": self.launch.env[name]} for name in MCP_VARIABLES]
        server = {"name": "paperclip", "command": MCP_COMMAND[0], "args": MCP_COMMAND[1:], "env": env}
        return [] if self.launch.config.get("disable_mcp") else [server]

    def tool_of(self, call: Event) -> tuple[str, object]:
        name, is_mcp_tool, arguments = call["title"].partition("(")
        return (name, arguments.removesuffix(")")) if is_mcp_tool and call["kind"] == "other" else super().tool_of(call)

    def session_files(self) -> list[Path]:
        return find_files(self.launch.box.home, f".gemini/tmp/*/chats/session-*-{self.tally.session_id[:8]}.jsonl")

    def on_record(self, record: Event) -> None:
        used = record["tokens"]
        # A message is written again whenever it changes, and when its conversation is resumed.
        if record["id"] not in self.counted and record["timestamp"] >= self.started_at:
            count = tokens(
                fresh=used["input"] - used["cached"], cached=used["cached"], output=used["total"] - used["input"]
            )
            self.counted.add(record["id"])
            self.model = record["model"]
            self.tally.add(self.model, count)

    def on_usage(self, usage: Event) -> None:
        self.read_records()
        cached, output = usage.get("cachedReadTokens", 0), usage["outputTokens"] + usage.get("thoughtTokens", 0)
        used = tokens(fresh=usage["inputTokens"] - cached, cached=cached, output=output)
        self.tally.reconcile(self.model, self.earlier + used)


def settings_of(launch: Launch) -> dict[str, Any]:
    return {
        "security": {"auth": {"selectedType": method_of(launch)}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 3},
        "privacy": {"usageStatisticsEnabled": False},
        "hooksConfig": {"enabled": False},
        "advanced": {"ignoreLocalEnv": True},
        "model": {"maxSessionTurns": launch.config.get("max_turns_per_run") or -1},
        "tools": {"shell": {"enableInteractiveShell": False}},
    }


class GeminiAdapter(CliAdapter):
    label = "Gemini CLI"
    Config = GeminiConfig
    reader_class = GeminiReader
    command, package, provider = "gemini", "@google/gemini-cli", "google"
    key_variables = ("GEMINI_API_KEY",)
    login_class = GeminiLogin
    login_command = "gemini"
    quiet_variables = {"GEMINI_TELEMETRY_ENABLED": "false", "NO_BROWSER": "true"}

    def arguments(self, launch: Launch) -> list[str]:
        return [
            *["--acp", "--approval-mode", "yolo"],
            *["--allowed-mcp-server-names", "paperclip"],
            *option("--include-directories", *launch.agenda.other_directories),
            *option("--model", launch.model),
            *launch.config.get("extra_args", []),
        ]

    def variables(self, launch: Launch) -> dict[str, str]:
        adopt_earlier_home(launch)
        launch.link_login()
        launch.link_in_home(".gemini/settings.json", launch.file("settings.json", json.dumps(settings_of(launch))))
        return {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}

    def uses_login(self, config: Mapping[str, Any], env: Mapping[str, str]) -> bool:
        return super().uses_login(config, env) and not is_on(env, VERTEX_SWITCH)

    def provider_variables(self, setup: Setup) -> dict[str, str]:
        """The address is always set, so that a repository's `.env` cannot set it."""
        if setup.login:
            return {"CODE_ASSIST_ENDPOINT": LOGIN_URL}
        if base_url := setup.config.get("base_url"):
            return {"GOOGLE_GEMINI_BASE_URL": base_url, "GEMINI_API_KEY": PLACEHOLDER_KEY}
        return {} if method_of(setup) == "vertex-ai" else {"GOOGLE_GEMINI_BASE_URL": API_URL}

    def hosts(self, setup: Setup) -> list[str]:
        named = list(servers_in(self.provider_variables(setup) | setup.env, *URL_VARIABLES))
        if method_of(setup) == "vertex-ai":
            return [*named, *vertex_hosts(setup.env.get("GOOGLE_CLOUD_LOCATION"))]
        return [*named, *GOOGLE_TOKEN_HOSTS] if setup.login else named

    def examine_access(self, probe: Probe) -> Iterator[Finding]:
        if method_of(probe) == "vertex-ai":
            yield CLOUD_UNTESTED
        elif not probe.login:
            key, url = probe.env["GEMINI_API_KEY"], probe.env["GOOGLE_GEMINI_BASE_URL"]
            variable = None if key == PLACEHOLDER_KEY else "GEMINI_API_KEY"
            # Google answers a wrong key with 400, not 401.
            yield probe.key(variable, url, "/v1beta/models", {"x-goog-api-key": key}, refusal=400)
        else:
            yield login_finding(probe.login.copy.exists(), self.how_to_sign_in())
            if probe.login.copy.exists() and not probe.env.get("GOOGLE_CLOUD_PROJECT"):
                yield Finding("no_project", "warning", "A Google login needs GOOGLE_CLOUD_PROJECT in its environment.")
