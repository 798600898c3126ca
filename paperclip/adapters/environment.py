"""What a launched agent finds in its environment. The server's own settings never reach it."""

import os
import re
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from paperclip.heartbeats.watch import Watch

INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
)
REDACTED = "***REDACTED***"


@extend_schema_field({"type": "object", "additionalProperties": {}})
class Environment(serializers.Field[Any, Any, Any, Any]):
    """Names mapped to a string or to `{type: "plain", value}`, and stored in the second form."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Give an object that maps names to values.")
        return {name: self.entry(name, value) for name, value in data.items()}

    def entry(self, name: str, value: Any) -> dict[str, Any]:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise serializers.ValidationError(f"“{name}” cannot be the name of a variable.")
        text = value.get("value") if isinstance(value, dict) and value.get("type") == "plain" else value
        if not isinstance(text, str):
            raise serializers.ValidationError(f"The value of {name} must be a string.")
        return {"type": "plain", "value": text}

    def to_representation(self, value: Any) -> Any:
        return value


def redacted(config: dict[str, Any]) -> dict[str, Any]:
    if "env" not in config:
        return config
    return config | {"env": {name: entry | {"value": REDACTED} for name, entry in config["env"].items()}}


def unredacted(config: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """Saving what was read keeps the values that reading hid."""
    if "env" not in config:
        return config
    known = stored.get("env", {})
    kept = {name: known[name] for name, entry in config["env"].items() if entry["value"] == REDACTED and name in known}
    return config | {"env": config["env"] | kept}


def run_environment(watch: Watch) -> dict[str, str]:
    run, context = watch.run, watch.run.context
    configured = {name: entry["value"] for name, entry in watch.agent.adapter_config.get("env", {}).items()}
    own = {
        "API_URL": settings.API_URL,
        "API_KEY": watch.token,
        "AGENT_ID": run.agent_id,
        "COMPANY_ID": run.company_id,
        "RUN_ID": run.id,
        "WAKE_REASON": context["wakeReason"],
        "TASK_ID": context.get("taskId"),
        "WAKE_COMMENT_ID": context.get("wakeCommentId"),
    }
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    return inherited | configured | {f"PAPERCLIP_{name}": str(value) for name, value in own.items() if value}
