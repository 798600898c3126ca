from typing import Any

from rest_framework.exceptions import ValidationError

from agents.errors import Invalid, Malformed
from agents.rest.exceptions import problems, summarise
from agents.rest.serializers import parse
from agents.text import camel
from paperclip.adapters.base import Adapter, ExternalAdapter
from paperclip.adapters.environment import unredacted
from paperclip.adapters.process import ProcessAdapter

ADAPTERS: dict[str, Adapter] = {"process": ProcessAdapter(), "external": ExternalAdapter()}


def adapter_for(adapter_type: str) -> Adapter:
    if adapter_type not in ADAPTERS:
        raise Invalid("unknown_adapter", f"There is no adapter “{adapter_type}”. Use one of: {', '.join(ADAPTERS)}.")
    return ADAPTERS[adapter_type]


def checked_config(adapter_type: str, stored: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The stored settings with the changes merged in by key. Keys that the adapter does not know are dropped."""
    merged = {key: value for key, value in (stored | changes).items() if value is not None}
    try:
        values = parse(adapter_for(adapter_type).Config, merged)
    except ValidationError as error:
        raise Malformed("validation_error", summarise(list(problems(error.detail, ("adapterConfig",))))) from None
    return unredacted({camel(name): value for name, value in values.items()}, stored)
