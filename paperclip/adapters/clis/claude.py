import json
import shutil
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from paperclip.adapters.clis.base import MCP_COMMAND, CliAdapter
from paperclip.adapters.clis.config import CliConfig, env_field, name_field, turns_field
from paperclip.adapters.clis.errors import from_now
from paperclip.adapters.clis.probes import Probe
from paperclip.adapters.clis.reader import PLACEHOLDER_KEY, Event, Launch, Reader, option
from paperclip.adapters.clis.tally import Tokens, micros, tokens
from paperclip.adapters.config_fields import switch_field
from paperclip.lib.findings import Finding

TOOLS = "Bash,Read,Edit,Write,Glob,Grep"
LONGEST_RETRY_SEC = 20
# Claude Code's Linux sandbox puts a device file at each of these names that is unused, and `git add -A` fails on device
# files.
SANDBOX_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".gitconfig", ".gitmodules"),
    *(".ripgreprc", ".mcp.json", ".idea", ".vscode", ".claude/"),
)


class ClaudeConfig(CliConfig):
    env = env_field("ANTHROPIC_API_KEY")
    effort = name_field("Effort", "Such as low, medium or high. Empty: the CLI's default.")
    max_turns_per_run = turns_field()
    disable_sandbox = switch_field("Run its shell unsandboxed", "It can then do whatever Paperclip's user can.")
    dangerously_skip_permissions = switch_field("Skip all permission checks", "Every tool, anywhere. Not for root.")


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
    sandbox = {
        "enabled": not launch.config.get("disable_sandbox"),
        "allowUnsandboxedCommands": False,
        "network": {"allowedDomains": launch.config.get("allowed_domains", [])},
        "filesystem": {"allowWrite": []},
    }
    return {"sandbox": sandbox}


def is_in_linux_sandbox(config: dict[str, Any]) -> bool:
    return sys.platform == "linux" and not config.get("disable_sandbox")


def git_ignoring_placeholders(launch: Launch) -> dict[str, str]:
    patterns = "\n".join([*SANDBOX_PLACEHOLDERS, ""])
    setting = {"GIT_CONFIG_KEY_0": "core.excludesFile", "GIT_CONFIG_VALUE_0": launch.file("ignore", patterns)}
    return {"GIT_CONFIG_COUNT": "1", **setting}


class ClaudeAdapter(CliAdapter):
    label = "Claude Code"
    Config = ClaudeConfig
    reader_class = ClaudeReader
    command, package, provider = "claude", "@anthropic-ai/claude-code", "anthropic"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    login_variables = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN")
    login_command = "claude auth login"
    quiet_variables = dict.fromkeys(
        ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"], "1"
    )

    def arguments(self, launch: Launch) -> list[str]:
        config = launch.config
        # Without an API key no budget is passed, because the CLI would also count the usage that a subscription or a
        # local model gives for free.
        allowance = launch.context.allowance_micros if self.key_variable(launch.env) else None
        # The MCP server inherits the run's variables, so the token is in no file and on no command line.
        servers = (
            {} if config.get("disable_mcp") else {"paperclip": {"command": MCP_COMMAND[0], "args": MCP_COMMAND[1:]}}
        )
        guarded = ["--permission-mode", "acceptEdits", "--tools", TOOLS, "--allowedTools", "Bash,mcp__paperclip"]
        return [
            *["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"],
            *(["--dangerously-skip-permissions"] if config.get("dangerously_skip_permissions") else guarded),
            # A workspace's own settings could run hooks outside the sandbox.
            *["--setting-sources", "", "--settings", json.dumps(settings_of(launch))],
            *["--strict-mcp-config", "--mcp-config", json.dumps({"mcpServers": servers})],
            *option("--add-dir", *launch.agenda.other_directories),
            *option("--model", launch.model),
            *option("--effort", config.get("effort")),
            *option("--max-turns", config.get("max_turns_per_run")),
            *option("--max-budget-usd", allowance and f"{allowance / 1e6:f}"),
            *option("--resume", launch.tally.session_id),
            *config.get("extra_args", []),
        ]

    def variables(self, launch: Launch) -> dict[str, str]:
        # Claude Code keeps one memory for each repository, so agents would share it.
        variables = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1", "CLAUDE_CODE_MAX_RETRIES": "5"}
        if is_in_linux_sandbox(launch.config):
            variables |= git_ignoring_placeholders(launch)
        if base_url := launch.config.get("base_url"):
            variables["ANTHROPIC_BASE_URL"] = origin(base_url)
            if not self.key_variable(launch.env):
                variables["ANTHROPIC_API_KEY"] = PLACEHOLDER_KEY
        return variables

    def examine_access(self, probe: Probe) -> Iterator[Finding]:
        variable, base_url = self.key_variable(probe.env), probe.config.get("base_url", "")
        if variable or base_url:
            key = probe.env[variable] if variable else PLACEHOLDER_KEY
            header = {"Authorization": f"Bearer {key}"} if variable == "ANTHROPIC_AUTH_TOKEN" else {"x-api-key": key}
            url = origin(base_url or probe.env.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com"))
            yield probe.key(variable, url, "/v1/models", header | {"anthropic-version": "2023-06-01"})
        else:
            yield probe.login(["auth", "status"], self.how_to_sign_in())
        if is_in_linux_sandbox(probe.config):
            yield examine_sandbox(probe)


def origin(base_url: str) -> str:
    """Return the URL without `/v1`, which the CLI adds itself."""
    return base_url.rstrip("/").removesuffix("/v1")


def examine_sandbox(probe: Probe) -> Finding:
    if not all(shutil.which(program, path=probe.env.get("PATH")) for program in ("bwrap", "socat")):
        return Finding("sandbox_missing", "warning", "Its shell is not sandboxed. Install bubblewrap and socat.")
    worked, output = probe.succeeds("bwrap", "--ro-bind", "/", "/", "--unshare-net", "true")
    if worked:
        return Finding("sandbox", "ok", "Its shell is sandboxed.")
    remedy = "Allow user namespaces, or run its shell unsandboxed."
    return Finding("sandbox_broken", "error", f"Its shell's sandbox cannot start ({output}). {remedy}")
