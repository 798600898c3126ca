"""The private values in an `adapterConfig`, or in a project's `private_values`.

An entry is `{type: "plain", value}` or `{type: "secret_ref", secretId, key, version}`. A plain value is stored
sealed and read back as REDACTED.
"""

from collections.abc import Callable, Iterator
from typing import Any

from agents.models import Agent
from goals.models import Project
from paperclip.lib.errors import Malformed
from paperclip.secrets.encryption import seal, unseal
from paperclip.secrets.masking import REDACTED

Config = dict[str, Any]
Entry = dict[str, Any]
ENTRY_MAPS = ("env", "headers", "repository")
SIGNING_SECRET = "signingSecret"


def config_of(owner: Agent | Project) -> Config:
    config: Config = owner.adapter_config if isinstance(owner, Agent) else owner.private_values
    return config


def entries(config: Config) -> Iterator[tuple[str, Entry]]:
    """Yield each entry with its path, such as `env.API_KEY`."""
    for key in ENTRY_MAPS:
        yield from ((f"{key}.{name}", entry) for name, entry in config.get(key, {}).items())
    if config.get(SIGNING_SECRET):
        yield SIGNING_SECRET, {"type": "plain", "value": config[SIGNING_SECRET]}


def references(config: Config) -> list[Entry]:
    return [entry for _, entry in entries(config) if entry["type"] == "secret_ref"]


def with_plain_values(config: Config, change: Callable[[str, str], str]) -> Config:
    """A copy, with `change(path, value)` in place of each plain value."""
    changed = config | {key: dict(config[key]) for key in ENTRY_MAPS if key in config}
    for path, entry in entries(config):
        key, _, name = path.partition(".")
        if entry["type"] == "plain":
            value = change(path, entry["value"])
            changed[key] = changed[key] | {name: entry | {"value": value}} if name else value
    return changed


def sealed(config: Config, stored: Config) -> Config:
    """Return the config with its plain values encrypted. A value that comes back as REDACTED keeps what is stored."""
    known: dict[str, str] = {path: entry["value"] for path, entry in entries(stored) if entry["type"] == "plain"}

    def keep_or_seal(path: str, value: str) -> str:
        if path in known and value in (REDACTED, known[path], unseal(known[path])):
            return known[path]
        if value == REDACTED:
            name, problem = path.partition(".")[2] or "The signing secret", "has no stored value to keep. Give one."
            raise Malformed("validation_error", f"{name} {problem}").in_api(f"adapterConfig.{path}: It {problem}")
        return seal(value)

    return with_plain_values(config, keep_or_seal)
