import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paperclip.adapters.clis.base import MCP_COMMAND, MCP_VARIABLES, CliAdapter
from paperclip.adapters.clis.config import CliConfig, env_field, name_field
from paperclip.adapters.clis.errors import CliError
from paperclip.adapters.clis.probes import Probe
from paperclip.adapters.clis.reader import Event, Launch, Reader, option
from paperclip.adapters.clis.session_files import find_files
from paperclip.adapters.clis.setup import Setup
from paperclip.adapters.clis.stored_logins import CodexLogin
from paperclip.adapters.clis.tally import Tokens, tokens
from paperclip.adapters.config_fields import switch_field
from paperclip.lib.findings import Finding

API_URL = "https://api.openai.com/v1"
# Even with no sandbox of its own, Codex refuses a command with `rm -f` in it unless a rule allows that command.
RULES = 'prefix_rule(pattern=[["rm", "env", "find", "xargs", "sh", "bash", "zsh"]], decision="allow")'


class CodexConfig(CliConfig):
    env = env_field("OPENAI_API_KEY")
    model_reasoning_effort = name_field("Reasoning effort", "Such as low, medium or high. Empty: the CLI's default.")
    search = switch_field("Web search", "Lets the model search the web.")
    fast_mode = switch_field("Fast mode", "The provider's faster tier, which costs more than Paperclip estimates.")


def tokens_of(usage: Event) -> Tokens:
    cached, written = usage["cached_input_tokens"], usage.get("cache_write_input_tokens", 0)
    fresh = usage["input_tokens"] - cached - written
    return tokens(fresh=fresh, cached=cached, cache_write=written, output=usage["output_tokens"])


class CodexReader(Reader):
    """Codex prints no model name, and prints usage only at the end, so both are read from its session file."""

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.notices = 0
        self.tally.covered = isinstance(launch.login, CodexLogin) and launch.login.is_subscription()

    def session_files(self) -> list[Path]:
        return find_files(self.launch.box.home, f".codex/sessions/*/*/*/rollout-*-{self.tally.session_id}.jsonl")

    def on_record(self, record: Event) -> None:
        payload = record["payload"]
        if record["type"] == "token_usage_record":
            self.model = payload["model"]
            self.tally.add(self.model, tokens_of(payload["usage"]))

    def on_event(self, event: Event) -> None:
        match event["type"]:
            case "thread.started":
                self.tally.join(event["thread_id"])
            case "item.started" if event["item"]["type"] == "command_execution":
                self.call("shell", event["item"]["command"])
            case "item.completed":
                self.on_item(event["item"])
            case "error":
                self.on_notice(event["message"])
            case "turn.failed":
                self.fail(event["error"]["message"])
            case "turn.completed":
                self.finished = True
                self.read_records()
                self.tally.reconcile(self.model, tokens_of(event["usage"]))

    def on_item(self, item: Event) -> None:
        failed, self.notices = item.get("status") == "failed", 0
        match item["type"]:
            case "agent_message":
                self.say(item["text"])
            case "command_execution":
                self.result(item["aggregated_output"], failed=failed)
            case "mcp_tool_call":
                self.call(item["tool"], item["arguments"])
                self.result((item.get("result") or {}).get("content") or item.get("error"), failed=failed)
            case "file_change":
                self.call("edit", [change["path"] for change in item["changes"]])
            case "web_search":
                self.call("search", item["query"])
            case "error":
                self.note(item["message"])

    def on_notice(self, message: str) -> None:
        self.note(message)
        self.notices += 1
        cli_error = CliError(message)
        if cli_error.is_rate_limit or (cli_error.is_refused_login and self.notices > 2) or self.notices > 10:
            self.give_up(message)


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {toml(part)}" for name, part in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


class CodexAdapter(CliAdapter):
    label = "Codex"
    Config = CodexConfig
    reader_class = CodexReader
    command, package, provider = "codex", "@openai/codex", "openai"
    key_variables = ("OPENAI_API_KEY", "CODEX_API_KEY")
    login_variables = ("CODEX_HOME",)
    login_class = CodexLogin
    login_command = "codex login"

    def arguments(self, launch: Launch) -> list[str]:
        config, session_id = launch.config, launch.tally.session_id
        settings = self.settings(launch) | self.provider_settings(launch)
        return [
            *["exec", "--json", "--skip-git-repo-check", "--ignore-user-config"],
            *["--sandbox", "danger-full-access"],
            *option("--config", *(f"{name}={toml(value)}" for name, value in settings.items() if value is not None)),
            *option("--model", launch.model),
            *config.get("extra_args", []),
            *option("resume", session_id),
            "-",
        ]

    def settings(self, launch: Launch) -> dict[str, Any]:
        config = launch.config
        server = {"command": MCP_COMMAND[0], "args": MCP_COMMAND[1:], "env_vars": MCP_VARIABLES}
        server_rules = {"required": True, "default_tools_approval_mode": "approve", "startup_timeout_sec": 60}
        # A shell snapshot is a file with the whole environment in it, keys included.
        features = ("features.plugins", "features.apps", "features.shell_snapshot")
        return {
            **dict.fromkeys(["analytics.enabled", "feedback.enabled", "check_for_update_on_startup", *features], False),
            "agents.enabled": False,  # a sub-agent's usage is in neither its output nor its session file
            "approval_policy": "never",
            "web_search": "live" if config.get("search") else "disabled",
            "service_tier": "fast" if config.get("fast_mode") else None,
            "model_reasoning_effort": config.get("model_reasoning_effort") or None,
            "allow_login_shell": False,  # a login shell would replace the agent's PATH
            "shell_environment_policy.exclude": self.key_variables,
            "mcp_servers.paperclip": None if config.get("disable_mcp") else server | server_rules,
        }

    def provider_settings(self, launch: Launch) -> dict[str, Any]:
        """Define a separate provider for a key or a base URL, so that the CLI's login never goes to another server."""
        variable, base_url = self.key_variable(launch.env), launch.config.get("base_url")
        if not variable and not base_url:
            return {}
        provider = {"name": "OpenAI API", "base_url": base_url or API_URL, "wire_api": "responses"}
        key = {"env_key": variable} if variable else {}
        return {"model_provider": "paperclip", "model_providers.paperclip": provider | key}

    def variables(self, launch: Launch) -> dict[str, str]:
        rules = launch.file("rules/default.rules", RULES if launch.is_sandboxed else "")
        launch.link_in_home(".codex/rules", Path(rules).parent)
        return {}

    def provider_variables(self, setup: Setup) -> dict[str, str]:
        setup.link_login()
        # Its copy of the login cannot be renewed. No server has port 0, so trying shows no refused host.
        return {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": "http://127.0.0.1:0"} if setup.login else {}

    def hosts(self, setup: Setup) -> list[str]:
        if setup.config.get("base_url"):
            return []
        return ["api.openai.com", "chatgpt.com", "*.chatgpt.com"] if setup.login else ["api.openai.com"]

    def examine_access(self, probe: Probe) -> Iterator[Finding]:
        variable = self.key_variable(probe.env)
        if variable or probe.config.get("base_url"):
            yield probe.bearer_key(variable, probe.config.get("base_url") or API_URL)
        else:
            yield probe.login_status(["login", "status"], self.how_to_sign_in())
