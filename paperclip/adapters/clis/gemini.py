import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from paperclip.adapters.clis.acp import AcpReader, content_of
from paperclip.adapters.clis.base import MCP_COMMAND, MCP_VARIABLES, CliAdapter
from paperclip.adapters.clis.config import CliConfig, env_field, turns_field
from paperclip.adapters.clis.probes import Probe, login_finding
from paperclip.adapters.clis.reader import PLACEHOLDER_KEY, Event, Launch, option
from paperclip.adapters.clis.session_files import find_files
from paperclip.adapters.clis.setup import Setup
from paperclip.adapters.clis.tally import tokens
from paperclip.lib.findings import Finding

API_URL = "https://generativelanguage.googleapis.com"
LOGIN_FILE = ".gemini/oauth_creds.json"


class GeminiConfig(CliConfig):
    env = env_field("GEMINI_API_KEY")
    max_turns_per_run = turns_field()


def users_login(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME", Path.home()), LOGIN_FILE)


def uses_login(config: Mapping[str, Any], env: Mapping[str, str]) -> bool:
    return not (env.get("GEMINI_API_KEY") or config.get("base_url"))


class GeminiReader(AcpReader):
    """Gemini CLI refuses to edit a build file, or to run a command that a tool quoted, unless a client approves.

    It reports usage only at the end, and only for this run. Its session file has the usage of each request.
    """

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.tally.covered = uses_login(launch.config, launch.env)
        self.counted: set[str] = set()
        self.earlier = self.tally.booked

    def mcp_servers(self) -> list[Event]:
        # The CLI hides variables that look like keys from an MCP server, unless the server's `env` names them.
        env = [{"name": name, "value": f"${name}"} for name in MCP_VARIABLES]
        server = {"name": "paperclip", "command": MCP_COMMAND[0], "args": MCP_COMMAND[1:], "env": env}
        return [] if self.launch.config.get("disable_mcp") else [server]

    def tool_of(self, call: Event) -> tuple[str, object]:
        name, is_paperclips, _ = call["title"].partition(" (paperclip MCP Server)")
        return (name, content_of(call)) if is_paperclips else super().tool_of(call)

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
    method = "oauth-personal" if uses_login(launch.config, launch.env) else "gemini-api-key"
    return {
        "security": {"auth": {"selectedType": method}},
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
        launch.link_in_home(".gemini/settings.json", launch.file("settings.json", json.dumps(settings_of(launch))))
        return {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}

    def provider_variables(self, setup: Setup) -> dict[str, str]:
        base_url = setup.config.get("base_url")
        return {"GOOGLE_GEMINI_BASE_URL": base_url, "GEMINI_API_KEY": PLACEHOLDER_KEY} if base_url else {}

    def hosts(self, setup: Setup) -> list[str]:
        return [] if setup.config.get("base_url") else ["generativelanguage.googleapis.com"]

    def examine_access(self, probe: Probe) -> Iterator[Finding]:
        if not uses_login(probe.config, probe.env):
            headers = {"x-goog-api-key": probe.env.get("GEMINI_API_KEY", PLACEHOLDER_KEY)}
            url = probe.config.get("base_url") or API_URL
            # Google answers a wrong key with 400, not 401.
            yield probe.key(self.key_variable(probe.env), url, "/v1beta/models", headers, refusal=400)
        else:
            yield login_finding(users_login(probe.env).exists(), self.how_to_sign_in())
