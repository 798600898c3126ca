"""All adapters by type: the built-in ones, and those that other packages register as entry points."""

import functools
import logging
from importlib.metadata import entry_points
from typing import Any

from rest_framework.exceptions import ValidationError

from agents.models import Agent
from paperclip.adapters.base import Adapter, ExternalAdapter
from paperclip.adapters.clis.claude import ClaudeAdapter
from paperclip.adapters.clis.codex import CodexAdapter
from paperclip.adapters.clis.gemini import GeminiAdapter
from paperclip.adapters.clis.opencode import OpenCodeAdapter
from paperclip.adapters.config_fields import label_of
from paperclip.adapters.http import HttpAdapter
from paperclip.adapters.process import ProcessAdapter
from paperclip.lib.errors import Invalid, Malformed, Refusal
from paperclip.lib.rest.exceptions import error_summary, flatten_errors
from paperclip.lib.rest.serializers import parse, shared_serializer
from paperclip.lib.text import camel
from paperclip.secrets.entries import sealed

logger = logging.getLogger(__name__)

BUILT_IN: dict[str, Adapter] = {
    "claude_local": ClaudeAdapter(),
    "codex_local": CodexAdapter(),
    "gemini_local": GeminiAdapter(),
    "opencode_local": OpenCodeAdapter(),
    "process": ProcessAdapter(),
    "http": HttpAdapter(),
    "external": ExternalAdapter(),
}


def load_plugin_adapters() -> dict[str, Adapter]:
    """Load other packages' adapters. A broken one is logged and skipped, so that other agents keep running."""
    found = {}
    for entry in entry_points(group="paperclip.adapters"):
        try:
            adapter = entry.load()()
            if entry.name in BUILT_IN or not isinstance(adapter, Adapter) or not adapter.label:
                raise TypeError("It must be a subclass of Adapter with a label, under a name that is not taken.")
            found[entry.name] = adapter
        except Exception:
            logger.exception("The adapter “%s” (%s) could not be loaded", entry.name, entry.value)
    return found


@functools.cache
def all_adapters() -> dict[str, Adapter]:
    """Plugins are loaded on first use, because they may import modules of ours that import this one."""
    return BUILT_IN | load_plugin_adapters()


def adapter_for(adapter_type: str) -> Adapter:
    if adapter_type not in all_adapters():
        raise Invalid(
            "unknown_adapter", f"There is no adapter “{adapter_type}”. Use one of: {', '.join(all_adapters())}."
        )
    return all_adapters()[adapter_type]


def checked_config(adapter_type: str, stored: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The stored settings with the changes merged in by key. Keys that the adapter does not know are dropped."""
    merged = {key: value for key, value in (stored | changes).items() if value is not None}
    try:
        values = parse(adapter_for(adapter_type).Config, merged)
    except ValidationError as error:
        raise bad_settings(adapter_for(adapter_type), error) from None
    return sealed({camel(name): value for name, value in values.items()}, stored)


def bad_settings(adapter: Adapter, error: ValidationError) -> Refusal:
    """People are told each setting's label, and programs its path."""
    fields = shared_serializer(adapter.Config).fields
    labels = {key: label_of(key, field) for key, field in fields.items()}
    found = list(flatten_errors(error.detail, ("adapterConfig",)))
    worded = (f"{labels.get(one['path'][1] if one['path'][1:] else '', 'Settings')}: {one['message']}" for one in found)
    return Malformed("validation_error", " ".join(worded)).in_api(error_summary(found))


def needs_sandbox(agent: Agent) -> bool:
    adapter = all_adapters().get(agent.adapter_type)
    return bool(adapter and adapter.needs_sandbox(agent))


def account_of(agent: Agent) -> str:
    adapter = all_adapters().get(agent.adapter_type)
    return adapter.account_of(agent) if adapter else ""
