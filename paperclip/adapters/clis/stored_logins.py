"""How each CLI stores its login, and which of its commands renews it."""

import base64
import contextlib
import json

from paperclip.adapters.clis.logins import UNREADABLE, Login, Stored


class ClaudeLogin(Login):
    variable, default_folder, file_name = "CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"
    renewal_hosts = ("platform.claude.com", "api.anthropic.com")

    def for_agents(self, stored: Stored) -> Stored:
        """The file also holds the user's tokens for MCP servers."""
        return {"claudeAiOauth": login | {"refreshToken": None}} if (login := stored.get("claudeAiOauth")) else {}

    def expires_at(self, stored: Stored) -> float | None:
        login = stored["claudeAiOauth"]
        return login["expiresAt"] / 1000 if login["refreshToken"] else None

    def renewal(self, stored: Stored) -> tuple[list[str], dict[str, str]]:
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return ["auth", "status"], quiet | {"CLAUDE_SECURESTORAGE_CONFIG_DIR": str(self.folder)}


class CodexLogin(Login):
    variable, default_folder, file_name = "CODEX_HOME", ".codex", "auth.json"
    renewal_hosts = ("auth.openai.com", "chatgpt.com")

    def for_agents(self, stored: Stored) -> Stored:
        return stored | {"tokens": stored["tokens"] | {"refresh_token": ""}} if stored.get("tokens") else stored

    def is_subscription(self) -> bool:
        """`codex login` can also store an API key."""
        with contextlib.suppress(*UNREADABLE):
            return bool((stored := self.read())["tokens"]) and stored.get("auth_mode") != "apikey"
        return False

    def expires_at(self, stored: Stored) -> float:
        claims = stored["tokens"]["access_token"].split(".")[1]
        return float(json.loads(base64.urlsafe_b64decode(f"{claims}=="))["exp"])

    def renewal(self, stored: Stored) -> tuple[list[str], dict[str, str]]:
        return ["debug", "models"], {self.variable: str(self.folder)}


class GeminiLogin(Login):
    variable, default_folder, file_name = "GEMINI_CLI_HOME", "", ".gemini/oauth_creds.json"

    def for_agents(self, stored: Stored) -> Stored:
        """Google's refresh tokens work many times, and the CLI reads its login only once, so a run renews its own."""
        return stored


class OpenCodeLogin(Login):
    """Its scope is the providers of the agent's models."""

    variable, default_folder, file_name = "XDG_DATA_HOME", ".local/share", "opencode/auth.json"
    renewal_hosts = ("auth.openai.com", "chatgpt.com")

    def for_agents(self, stored: Stored) -> Stored:
        # An entry that never expires, such as GitHub Copilot's, has its only token in `refresh`.
        entries = {provider: stored[provider] for provider in self.scope if provider in stored}
        return {name: entry | {"refresh": ""} if entry.get("expires") else entry for name, entry in entries.items()}

    def expires_at(self, stored: Stored) -> float | None:
        return stored["openai"]["expires"] / 1000 if "openai" in self.scope else None

    def renewal(self, stored: Stored) -> tuple[list[str], dict[str, str]]:
        """It renews only an expired login, and only before a request. A request for no real model costs nothing."""
        return ["run", "--pure", "--title", "Paperclip", "--model", "openai/none", "."], {
            self.variable: str(self.folder.parent),
            "OPENCODE_AUTH_CONTENT": json.dumps(stored | {"openai": stored["openai"] | {"expires": 0}}),
            "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"openai": {"models": {"none": {}}}}}),
            "OPENCODE_DB": ":memory:",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",
        }
