"""Importing how an agent is run."""

import shlex
from typing import Any

from paperclip.adapters.registry import all_adapters
from paperclip.lib.rest.serializers import shared_serializer
from paperclip.lib.text import camel, excerpt, slug
from paperclip.secrets.entries import ENTRY_MAPS
from paperclip.secrets.masking import REDACTED
from paperclip.secrets.services import create_secret
from paperclip.transfer.importing.context import ImportContext
from paperclip.transfer.packages.entries import Entry

DEFAULT_ADAPTER = "claude_local"
# The Board should check these settings before it resumes an imported agent.
SETTINGS_TO_REVIEW = (
    *("command", "args", "extraArgs", "apiKeyHelper", "url", "baseUrl", "cwd", "instructionsFilePath"),
    *("readPaths", "writePaths", "allowedDomains", "networkAccess"),
)


def adapter_of(context: ImportContext, entry: Entry) -> dict[str, Any]:
    adapter, inputs = entry.part("adapter"), entry.part("inputs")
    kind, config = adapter.text("type"), adapter.part("config")
    if not kind:
        kind = DEFAULT_ADAPTER
        context.note(entry, "The package does not say how it is run, so it uses Claude Code.")
    elif kind not in all_adapters():
        context.note(entry, f"There is no adapter “{kind}” here, so it is an external agent. Choose another for it.")
        kind = "external"
    known = shared_serializer(all_adapters()[kind].Config, True).fields
    values = config.pick(*known)
    for key in set(ENTRY_MAPS) & set(known):
        values[key] = private_values(context, entry, config.inner(values).mapping(key), inputs.part(key))
    if values.get("signingSecret") == REDACTED:
        del values["signingSecret"]
    for rest, within in ((adapter, "adapter."), (config, "adapter.config."), (inputs, "inputs.")):
        context.note_unread(rest, within)
    kept = {camel(name) for name in context.validated_fields(entry, all_adapters()[kind].Config, values)}
    values = {name: value for name, value in values.items() if name in kept}
    note_settings_to_review(context, entry, kind, values)
    return {"adapter_type": kind, "adapter_config": values}


def private_values(context: ImportContext, entry: Entry, given: dict[str, Any], inputs: Entry) -> dict[str, str]:
    """Return variables or headers. References to secrets are dropped, because they belong to another company."""
    defaults = {name: inputs.part(name).take("default") for name in list(inputs.values)}
    values = {}
    for name, value in (defaults | given).items():
        plain = value.get("value") if isinstance(value, dict) else value
        text = "" if plain is None else str(plain).lower() if isinstance(plain, bool) else str(plain)
        if secret := supplied_secret(context, entry, name):
            values[name] = secret
        elif text and text != REDACTED and "${secret:" not in text:
            values[name] = text
        else:
            context.note(entry, f"The package has no value for {name}. Set it on the {entry.kind}, best as a secret.")
    return values


def supplied_secret(context: ImportContext, entry: Entry, name: str) -> str | None:
    """Store the value that the request supplied, for this agent or project or for all, as a secret.

    Return its reference, or None.
    """
    supplied = context.options.secret_values
    owner = entry.slug if entry.kind == "agent" else entry
    keys = {f"{entry.kind}:{entry.slug}:{name}": f"{name} for {owner}", name: name}
    for key, title in keys.items():
        if supplied.get(key):
            secret = context.company.secrets.filter(key=slug(title)).first()
            if secret is None:
                secret = create_secret(**context.owner, name=excerpt(title, 100), key=title, value=supplied[key])
                context.counts["secret"] += 1
            return secret.reference
    return None


def note_settings_to_review(context: ImportContext, entry: Entry, kind: str, config: dict[str, Any]) -> None:
    if kind == "process" and not config.get("command"):
        context.note(entry, "It has no command, so it cannot run until you give it one.")
    to_review = [
        f"{name} {shlex.join(map(str, value if isinstance(value, list) else [value]))}"
        for name in SETTINGS_TO_REVIEW
        if (value := config.get(name))
    ]
    if variables := config.get("env"):
        to_review.append(f"env {', '.join(variables)}")
    if to_review:
        context.note(entry, f"Check this before you resume it: {excerpt('; '.join(to_review), 1000)}")
