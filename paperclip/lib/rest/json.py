"""Parses and renders the API's JSON, with limits on size and nesting."""

import base64
from collections.abc import Iterable, Mapping
from typing import IO, Any

import orjson
from django.conf import settings
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from paperclip.lib.errors import Malformed, TooLarge

MAX_NESTING = 32


def dumps(data: Any) -> bytes:
    return orjson.dumps(data, default=str, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_UTC_Z)


def check_storable(value: Any, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise Malformed("malformed_json", f"The body is nested more than {MAX_NESTING} levels deep.")
    if isinstance(value, str) and "\0" in value:
        raise Malformed("malformed_json", "Text cannot hold the NUL character. Remove it.")
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            check_storable(item, depth + 1)


def read_limited(stream: IO[bytes]) -> bytes:
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    body = stream.read(limit + 1)
    if len(body) > limit:
        raise TooLarge("body_too_large", f"A JSON body can be at most {limit // 2**20} MB.")
    return body


def decode_object(body: bytes) -> dict[str, Any]:
    try:
        data = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Malformed("malformed_json", f"The body is not UTF-8 JSON: {error}.") from None
    if not isinstance(data, dict):
        raise Malformed("malformed_json", "The body must be a JSON object.")
    check_storable(data)
    return data


class JSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        return decode_object(read_limited(stream))


class JSONRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        return dumps(data)


class AlwaysJSON(BaseContentNegotiation):
    """Replies are JSON whatever `Accept` says, and `curl -d` works without a Content-Type."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        return next(iter(renderers)), JSONRenderer.media_type


def encode_file(content: bytes) -> str | dict[str, str]:
    """Return a file's content for JSON: as text if possible, and otherwise as base64."""
    try:
        if b"\0" not in content:
            return content.decode()
    except UnicodeDecodeError:
        pass
    return {"encoding": "base64", "data": base64.b64encode(content).decode()}
