"""The environment variables of a launched agent. They never include the server's own settings."""

import re
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from paperclip.adapters.run_context import RunContext
from paperclip.lib.text import as_uuid
from paperclip.secrets.entries import Entry, with_plain_values
from paperclip.secrets.masking import REDACTED

# How a form, or anyone who prefers a string, refers to a secret: ${secret:key}, or ${secret:key@2} for a version.
REFERENCE = re.compile(r"\$\{secret:([\w-]+)(?:@([0-9]{1,9}))?\}")


@extend_schema_field({"type": "object", "additionalProperties": {}})
class Environment(serializers.Field[Any, Any, Any, Any]):
    """Names mapped to a string or to an entry (see paperclip.secrets.entries), and stored as entries."""

    NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
    NOUN = "a variable"

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Give an object that maps names to values.")
        return {name: self.entry(name, value) for name, value in data.items()}

    def entry(self, name: str, value: Any) -> Entry:
        if not self.NAME.fullmatch(name):
            raise serializers.ValidationError(f"“{name}” cannot be the name of {self.NOUN}.")
        if isinstance(value, dict) and value.get("type") == "secret_ref":
            return reference(name, value)
        if isinstance(value, str) and "${secret:" in value:
            return parse_reference(name, value)
        text = value.get("value") if isinstance(value, dict) and value.get("type") == "plain" else value
        if not isinstance(text, str):
            raise serializers.ValidationError(f"The value of {name} must be a string, or a secret_ref.")
        return {"type": "plain", "value": text}

    def to_representation(self, value: Any) -> Any:
        return value


def reference(name: str, given: dict[str, Any]) -> Entry:
    secret_id, version = as_uuid(str(given.get("secretId"))), given.get("version") or "latest"
    if secret_id is None or not (version == "latest" or (type(version) is int and version > 0)):
        raise serializers.ValidationError(f"{name} needs a secretId, and a version that is “latest” or a number.")
    return {"type": "secret_ref", "secretId": str(secret_id), "version": version}


def parse_reference(name: str, text: str) -> Entry:
    """Turn `${secret:key}` into an entry. The secret's id is added when the agent is saved."""
    match = REFERENCE.fullmatch(text.strip())
    if match is None:
        raise serializers.ValidationError(f"Write a secret as ${{secret:key}}, and as the whole value of {name}.")
    return {"type": "secret_ref", "key": match[1], "version": int(match[2] or 0) or "latest"}


def entry_text(entry: Entry) -> str:
    """The string that stands for an entry in a form."""
    if entry["type"] == "plain":
        return str(entry["value"])
    pin = "" if entry["version"] == "latest" else f"@{entry['version']}"
    return f"${{secret:{entry['key']}{pin}}}"


def redacted(config: dict[str, Any]) -> dict[str, Any]:
    return with_plain_values(config, lambda path, value: REDACTED)


def run_environment(context: RunContext) -> dict[str, str]:
    """Return the agent's own `env` and the run's variables, which override all others."""
    run, wake = context.run, context.run.context
    own = {
        "API_URL": settings.API_URL,
        "API_KEY": context.token,
        "AGENT_ID": run.agent_id,
        "COMPANY_ID": run.company_id,
        "RUN_ID": run.id,
        "WAKE_REASON": wake["wakeReason"],
        "TASK_ID": wake.get("taskId"),
        "APPROVAL_ID": wake.get("approvalId"),
        "APPROVAL_STATUS": wake.get("approvalStatus"),
        "LINKED_ISSUE_IDS": ",".join(wake.get("issueIds", [])),
        "WAKE_COMMENT_ID": wake.get("wakeCommentId"),
    }
    variables = {f"PAPERCLIP_{name}": str(value) for name, value in own.items() if value}
    return context.keyring.values("env") | variables
