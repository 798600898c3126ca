import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agents.models import Agent
from paperclip.adapters.clis.base import MCP_COMMAND, CliAdapter
from paperclip.adapters.clis.config import CliConfig, env_field, name_field
from paperclip.adapters.clis.errors import CliError, from_now
from paperclip.adapters.clis.opencode_hosts import provider_hosts
from paperclip.adapters.clis.probes import Probe
from paperclip.adapters.clis.reader import SHOWN_LENGTH, Event, Launch, Lines, Reader, option
from paperclip.adapters.clis.setup import Setup
from paperclip.adapters.clis.stored_logins import OpenCodeLogin
from paperclip.adapters.clis.tally import micros, tokens
from paperclip.lib.errors import Invalid
from paperclip.lib.findings import Finding

NO_MODEL = "OpenCode needs a model, written as provider/model."
# The provider name for a base URL. Under a known provider's name, OpenCode would use that provider's own protocol and
# send that provider's login.
CUSTOM_PROVIDER = "base-url"
STREAM_ERROR = re.compile(r'message="stream error".* error\.error="(.*)"')
# A sub-agent's usage is not in the output, and nobody is there to answer a question.
DENIED_TOOLS = ("task", "question", "plan_enter", "plan_exit", "webfetch", "websearch", "codesearch")
SKILL_FOLDERS = (".opencode/skills", ".opencode/skill", ".claude/skills", ".agents/skills")
SCHEMA = "https://opencode.ai/config.json"
CATALOGUE_HOST = "models.opencode.ai"


class OpenCodeConfig(CliConfig):
    model = name_field("Model", "As provider/model, such as anthropic/claude-sonnet-4-5. Required.")
    env = env_field("the provider's variable (with a base URL, OPENAI_API_KEY)")
    variant = name_field("Variant", "The provider's reasoning effort, such as high. Empty: its default.")


class OpenCodeReader(Reader):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.log_lines = Lines()

    def write(self, stream: str, text: str) -> None:
        """Also look for a rate limit in OpenCode's log, the only place where OpenCode reports one before it waits."""
        super().write(stream, text)
        for line in self.log_lines.feed(text) if stream == "stderr" else []:
            if (error := STREAM_ERROR.search((line or "")[:SHOWN_LENGTH])) and CliError(error[1]).is_rate_limit:
                self.give_up(error[1])

    def on_event(self, event: Event) -> None:
        self.tally.join(event["sessionID"])
        match event["type"]:
            case "text":
                self.say(event["part"]["text"])
            case "tool_use":
                state = event["part"]["state"]
                self.call(event["part"]["tool"].removeprefix("paperclip_"), state["input"])
                self.result(state.get("output") or state.get("error"), failed=state["status"] == "error")
            case "step_finish":
                self.on_step(event["part"])
            case "error":
                self.on_error(event["error"]["name"], event["error"].get("data", {}))

    def on_step(self, step: Event) -> None:
        self.finished, used = step["reason"] != "tool-calls", step["tokens"]
        count = tokens(
            fresh=used["input"],
            cached=used["cache"]["read"],
            cache_write=used["cache"]["write"],
            output=used["output"] + used["reasoning"],
        )
        # OpenCode reports a cost of zero when it does not know the price.
        self.tally.add(model_of(self.launch), count, micros(step["cost"]) or None)

    def on_error(self, name: str, data: Event) -> None:
        wait = str(data.get("responseHeaders", {}).get("retry-after", ""))
        reset = from_now(int(wait)) if wait.isdecimal() else None
        self.fail(f"{name}: {data.get('message', '')}", data.get("statusCode"), reset)


def providers_in(config: Mapping[str, Any]) -> list[str]:
    return sorted({config[name].partition("/")[0] for name in ("model", "fallback_model") if config.get(name)})


def model_of(launch: Launch) -> str:
    return launch.model.partition("/")[2]


def disabled(*features: str) -> dict[str, str]:
    return {f"OPENCODE_DISABLE_{feature}": "1" for feature in features}


def instructions_in(directory: Path) -> Path:
    return directory / ("AGENTS.md" if os.path.lexists(directory / "AGENTS.md") else "CLAUDE.md")


def settings_of(launch: Launch) -> dict[str, Any]:
    directories = [launch.agenda.cwd, *launch.agenda.other_directories]
    settings: dict[str, Any] = {
        "share": "disabled",
        "autoupdate": False,
        "snapshot": False,
        "permission": {"*": "allow", **dict.fromkeys(DENIED_TOOLS, "deny")},
        # A repository's settings could send the key to another server. Leaving them out would leave these out too.
        "instructions": [str(instructions_in(directory)) for directory in directories],
        "skills": {"paths": [str(directory / skills) for directory in directories for skills in SKILL_FOLDERS]},
    }
    if not launch.config.get("disable_mcp"):
        settings["mcp"] = {"paperclip": {"type": "local", "command": MCP_COMMAND, "timeout": 60_000}}
    if base_url := launch.config.get("base_url"):
        options = {"baseURL": base_url, "apiKey": "{env:OPENAI_API_KEY}"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model_of(launch): {}}}
        settings["provider"] = {CUSTOM_PROVIDER: provider}
    return settings


class OpenCodeAdapter(CliAdapter):
    label = "OpenCode"
    Config = OpenCodeConfig
    reader_class = OpenCodeReader
    command, package = "opencode", "opencode-ai"
    login_class = OpenCodeLogin
    login_variables = ("XDG_DATA_HOME",)
    quiet_variables = disabled("AUTOUPDATE", "LSP_DOWNLOAD", "CLAUDE_CODE", "PROJECT_CONFIG")

    def provider_of(self, agent: Agent) -> str:
        return str(agent.adapter_config.get("model", "")).partition("/")[0]

    def key_variable(self, env: Mapping[str, str]) -> str | None:
        """Accept any name that ends in `_API_KEY`, because each of OpenCode's many providers has its own."""
        return min((name for name in env if name.endswith("_API_KEY") and name != "PAPERCLIP_API_KEY"), default=None)

    def how_to_sign_in(self) -> str:
        return "Run `opencode auth login` as Paperclip's user, or give the agent a key such as OPENAI_API_KEY."

    def arguments(self, launch: Launch) -> list[str]:
        if "/" not in launch.model:
            raise Invalid("not_configured", NO_MODEL)
        model = f"{CUSTOM_PROVIDER}/{model_of(launch)}" if launch.config.get("base_url") else launch.model
        return [
            # Without a title, OpenCode makes a paid model request to write one.
            *["run", "--pure", "--format", "json", "--model", model, "--title", "Paperclip"],
            *["--print-logs", "--log-level", "ERROR"],
            *option("--variant", launch.config.get("variant")),
            *option("--session", launch.tally.session_id),
            *launch.config.get("extra_args", []),
        ]

    def variables(self, launch: Launch) -> dict[str, str]:
        # OpenCode installs a package from npm into its settings folder, unless that folder is read-only.
        for name in (".gitignore", "opencode.json"):
            folder = Path(launch.file(f"opencode/{name}", json.dumps({"$schema": SCHEMA}))).parent
        launch.link_in_home(".config/opencode", folder)
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(settings_of(launch))}

    def login_of(self, config: Mapping[str, Any], env: Mapping[str, str]) -> OpenCodeLogin | None:
        """OpenCode decides for each provider whether a key or a login is used."""
        return None if config.get("base_url") else OpenCodeLogin(env, *providers_in(config))

    def provider_variables(self, setup: Setup) -> dict[str, str]:
        setup.link_login()
        return disabled("MODELS_FETCH", "DEFAULT_PLUGINS") if setup.config.get("base_url") else {}

    def hosts(self, setup: Setup) -> list[str]:
        if setup.config.get("base_url"):
            return []
        hosts = (host for provider in providers_in(setup.config) for host in provider_hosts(provider, setup.env))
        return [CATALOGUE_HOST, *hosts]

    def examine_access(self, probe: Probe) -> Iterator[Finding]:
        provider, slash, _ = probe.config.get("model", "").partition("/")
        if not slash:
            yield Finding("not_configured", "error", NO_MODEL)
        elif base_url := probe.config.get("base_url"):
            yield probe.bearer_key("OPENAI_API_KEY" if probe.env.get("OPENAI_API_KEY") else None, base_url)
        else:
            # OpenCode lists the models only of providers that it has credentials for.
            yield probe.login_status(["models", provider], self.how_to_sign_in())
