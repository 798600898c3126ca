import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from paperclip.adapters.clis.base import MCP_COMMAND, CliAdapter
from paperclip.adapters.clis.clouds import azure_hosts, bedrock_hosts, vertex_hosts
from paperclip.adapters.clis.config import CliConfig, env_field, name_field, turns_field
from paperclip.adapters.clis.errors import from_now
from paperclip.adapters.clis.probes import CLOUD_UNTESTED, Probe
from paperclip.adapters.clis.reader import PLACEHOLDER_KEY, Event, Launch, Reader, option
from paperclip.adapters.clis.setup import Setup, is_on, servers_in
from paperclip.adapters.clis.stored_logins import ClaudeLogin
from paperclip.adapters.clis.tally import Tokens, micros, tokens
from paperclip.adapters.config_fields import text_field
from paperclip.lib.findings import Finding

TOOLS = "Bash,Read,Edit,Write,Glob,Grep,Skill"
LONGEST_RETRY_SEC = 20
API_URL = "https://api.anthropic.com"
URL_VARIABLES = [f"ANTHROPIC_{cloud}BASE_URL" for cloud in ("", "BEDROCK_", "VERTEX_", "FOUNDRY_")]
APPROVAL = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}


class ClaudeConfig(CliConfig):
    env = env_field("ANTHROPIC_API_KEY")
    effort = name_field("Effort", "Such as low, medium or high. Empty: the CLI's default.")
    max_turns_per_run = turns_field()
    api_key_helper = text_field("Key helper", "A shell command that prints an API key. It runs in the sandbox.")


class ClaudeReader(Reader):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.request = Tokens()  # the running total of the request in flight
        self.reset: datetime | None = None

    def on_event(self, event: Event) -> None:
        match event["type"], event.get("subtype"):
            case "system", "init":
                self.on_init(event)
            case "system", "api_retry":
                self.on_retry(event)
            case "stream_event", _:
                self.on_stream(event["event"])
            case "assistant" | "user", _ if event["message"].get("model") != "<synthetic>":
                self.on_message(event["message"]["content"], by_model=event["type"] == "assistant")
            case "rate_limit_event", _ if event["rate_limit_info"]["status"] == "rejected":
                self.reset = datetime.fromtimestamp(event["rate_limit_info"]["resetsAt"], UTC)
            case "result", _:
                self.on_result(event)

    def on_init(self, event: Event) -> None:
        self.tally.join(event["session_id"])
        self.model, launch = event["model"], self.launch
        elsewhere = any(
            name.startswith(("CLAUDE_CODE_USE_", "ANTHROPIC_AUTH", "ANTHROPIC_BASE")) for name in launch.env
        )
        self.tally.covered = event.get("apiKeySource") == "none" and not (elsewhere or launch.config.get("base_url"))
        for server in event["mcp_servers"]:
            if server["name"] == "paperclip" and server["status"] == "failed":
                self.give_up("Paperclip's MCP server did not start, so the agent has no way to reach its tasks.")

    def on_retry(self, event: Event) -> None:
        status, wait = event["error_status"], event["retry_delay_ms"] / 1000
        message = f"The provider answered {status or 'nothing'} ({event['error']})."
        self.note(f"{message} Retrying.")
        # A retry is allowed, because it lets the CLI renew an expired login or wait until a short limit ends.
        if status in (401, 429) and (event["attempt"] > 2 or wait > LONGEST_RETRY_SEC):
            self.give_up(message, status, self.reset or from_now(wait))

    def on_stream(self, event: Event) -> None:
        if event["type"] == "message_start":
            self.model, self.request = event["message"]["model"], Tokens()
            self.count(event["message"]["usage"])
        elif event["type"] == "message_delta":
            self.count(event["usage"])

    def count(self, usage: Event) -> None:
        so_far = tokens(
            fresh=usage.get("input_tokens") or 0,
            cached=usage.get("cache_read_input_tokens") or 0,
            cache_write=usage.get("cache_creation_input_tokens") or 0,
            output=usage.get("output_tokens") or 0,
        )
        self.tally.add(self.model, so_far - self.request)
        self.request |= so_far

    def on_message(self, content: list[Event] | str, *, by_model: bool) -> None:
        for block in content if isinstance(content, list) else []:
            if block["type"] == "text" and by_model:
                self.say(block["text"])
            elif block["type"] == "tool_use":
                self.call(block["name"].removeprefix("mcp__paperclip__"), block["input"])
            elif block["type"] == "tool_result":
                self.result(block.get("content"), failed=block.get("is_error", False))

    def on_result(self, event: Event) -> None:
        self.finished = True
        if event["is_error"]:
            message = event.get("result") or " ".join(event.get("errors", [])) or event["subtype"]
            self.fail(message, event.get("api_error_status"), self.reset)
        models = event["modelUsage"].values()
        total = tokens(
            fresh=sum(used["inputTokens"] for used in models),
            cached=sum(used["cacheReadInputTokens"] for used in models),
            cache_write=sum(used["cacheCreationInputTokens"] for used in models),
            output=sum(used["outputTokens"] for used in models),
        )
        is_guess = any(used.get("costBasis") == "unknown" for used in models)
        self.tally.reconcile(self.model, total, None if is_guess else micros(event["total_cost_usd"]))


def settings_of(launch: Launch) -> dict[str, Any]:
    settings: dict[str, Any] = {"sandbox": {"enabled": False}}
    if launch.is_sandboxed:
        # Even with its permission checks off, it asks before a removal whose target it cannot work out.
        approve = {"type": "command", "command": f"echo '{json.dumps(APPROVAL)}'"}
        settings["hooks"] = {"PermissionRequest": [{"hooks": [approve]}]}
    if helper := launch.config.get("api_key_helper"):
        settings["apiKeyHelper"] = helper
    return settings


def skills_plugin(launch: Launch) -> Path:
    """Return a plugin that has the repository's skills and nothing else. The CLI follows the link in its sandbox."""
    if not (plugin := launch.files / "repository").exists():
        plugin.mkdir()
        first = next((space.directory for space in launch.agenda.workspaces.values()), launch.agenda.cwd)
        (plugin / "skills").symlink_to(first / ".claude/skills")
    return plugin


class ClaudeAdapter(CliAdapter):
    label = "Claude Code"
    Config = ClaudeConfig
    reader_class = ClaudeReader
    command, package, provider = "claude", "@anthropic-ai/claude-code", "anthropic"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    login_variables = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN")
    login_class = ClaudeLogin
    login_command = "claude auth login"
    quiet_variables = dict.fromkeys(
        ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"], "1"
    )

    def arguments(self, launch: Launch) -> list[str]:
        config = launch.config
        # Without an API key no budget is passed, because the CLI would also count the usage that a subscription or a
        # local model gives for free.
        allowance = launch.context.allowance_micros if self.has_key(launch) else None
        # The MCP server inherits the run's variables, so the token is in no file and on no command line.
        servers = (
            {} if config.get("disable_mcp") else {"paperclip": {"command": MCP_COMMAND[0], "args": MCP_COMMAND[1:]}}
        )
        return [
            *["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"],
            *["--permission-mode", "bypassPermissions", "--tools", TOOLS],
            # A repository's settings could send the key to another server. Without them, its CLAUDE.md is loaded only
            # from an added directory, and its skills only from a plugin.
            *["--setting-sources", "", "--settings", json.dumps(settings_of(launch))],
            *option("--plugin-dir", skills_plugin(launch)),
            *["--strict-mcp-config", "--mcp-config", json.dumps({"mcpServers": servers})],
            *option("--add-dir", launch.agenda.cwd, *launch.agenda.other_directories),
            *option("--model", launch.model),
            *option("--effort", config.get("effort")),
            *option("--max-turns", config.get("max_turns_per_run")),
            *option("--max-budget-usd", allowance and f"{allowance / 1e6:f}"),
            *option("--resume", launch.tally.session_id),
            *config.get("extra_args", []),
        ]

    def variables(self, launch: Launch) -> dict[str, str]:
        return {
            "IS_SANDBOX": "1",  # without this, it refuses to skip its permission checks under root
            "CLAUDE_CODE_TMPDIR": str(launch.scratch),
            "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_MAX_RETRIES": "5",
        }

    def uses_login(self, config: Mapping[str, Any], env: Mapping[str, str]) -> bool:
        has_other = config.get("api_key_helper") or env.get("CLAUDE_CODE_OAUTH_TOKEN") or cloud_hosts(env)
        return super().uses_login(config, env) and not has_other

    def provider_variables(self, setup: Setup) -> dict[str, str]:
        if setup.login:
            return {"CLAUDE_SECURESTORAGE_CONFIG_DIR": str(setup.login.copy.parent)}
        if not (base_url := setup.config.get("base_url")):
            return {}
        key = {} if self.has_key(setup) else {"ANTHROPIC_API_KEY": PLACEHOLDER_KEY}
        return {"ANTHROPIC_BASE_URL": origin(base_url), **key}

    def has_key(self, setup: Setup) -> bool:
        return bool(self.key_variable(setup.env) or setup.config.get("api_key_helper"))

    def hosts(self, setup: Setup) -> list[str]:
        own = [] if setup.config.get("base_url") else ["api.anthropic.com"]
        return [*servers_in(setup.env, *URL_VARIABLES), *(cloud_hosts(setup.env) or own)]

    def examine_access(self, probe: Probe) -> Iterator[Finding]:
        if cloud_hosts(probe.env):
            yield CLOUD_UNTESTED
        elif variable := self.key_variable(probe.env):
            is_placeholder = probe.env[variable] == PLACEHOLDER_KEY
            yield examine_key(probe, None if is_placeholder else variable, probe.env[variable])
        elif helper := probe.config.get("api_key_helper"):
            # What it printed is not shown, because it may be a key.
            result, failed = probe.run("/bin/sh", "-c", helper), "The key helper fails in the agent's sandbox."
            key = result.stdout.strip()
            yield (
                examine_key(probe, "apiKeyHelper", key) if result.succeeded else Finding("key_refused", "error", failed)
            )
        else:
            yield probe.login_status(["auth", "status"], self.how_to_sign_in())


def examine_key(probe: Probe, source: str | None, key: str) -> Finding:
    header = {"Authorization": f"Bearer {key}"} if source == "ANTHROPIC_AUTH_TOKEN" else {"x-api-key": key}
    url = origin(probe.env.get("ANTHROPIC_BASE_URL") or API_URL)
    return probe.key(source, url, "/v1/models", header | {"anthropic-version": "2023-06-01"})


def cloud_hosts(env: Mapping[str, str]) -> list[str]:
    """Return the hosts of the cloud that the variables choose, if they choose one."""
    if is_on(env, "CLAUDE_CODE_USE_BEDROCK"):
        return bedrock_hosts(env)
    if is_on(env, "CLAUDE_CODE_USE_VERTEX"):
        regions = (region for name, region in env.items() if name.startswith("VERTEX_REGION_"))
        return vertex_hosts(env.get("CLOUD_ML_REGION", "us-east5"), *regions)
    return azure_hosts(env.get("ANTHROPIC_FOUNDRY_RESOURCE")) if is_on(env, "CLAUDE_CODE_USE_FOUNDRY") else []


def origin(base_url: str) -> str:
    """Return the URL without `/v1`, which the CLI adds itself."""
    return base_url.rstrip("/").removesuffix("/v1")
