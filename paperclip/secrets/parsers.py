"""All the text that an agent writes arrives as a JSON body, so this is where its secrets are taken out."""

from collections.abc import Mapping
from typing import IO, Any

from agents.directory import as_uuid
from agents.rest.json import JSONParser
from paperclip.secrets.keyring import Keyring
from paperclip.secrets.masking import Mask


def masked(value: Any, mask: Mask, key: str = "") -> Any:
    if isinstance(value, dict):
        return {mask.apply(name): masked(inner, mask, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [masked(inner, mask, key) for inner in value]
    # An agent may well be told a project's id through its environment.
    if not isinstance(value, str) or (key.endswith(("Id", "Ids")) and as_uuid(value)):
        return value
    return mask.apply(value)


def callers_mask(parser_context: Mapping[str, Any] | None) -> Mask | None:
    """None unless the caller is an agent."""
    request = (parser_context or {})["request"]
    # The header first: a cookie's CSRF check reads the body before there is an actor to ask for.
    header = request.META.get("HTTP_AUTHORIZATION")
    if header and request.auth and request.auth.agent:
        return Keyring(request.auth.agent).mask(header.partition(" ")[2])
    return None


class MaskingJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        data = super().parse(stream, media_type, parser_context)
        return masked(data, mask) if data and (mask := callers_mask(parser_context)) else data
