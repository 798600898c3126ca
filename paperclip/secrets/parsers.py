"""Request parsers that mask an agent's secrets, and its company's projects' variables.

All the text that an agent writes arrives through them.
"""

import codecs
from collections.abc import Mapping
from typing import IO, Any

from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile

from paperclip.lib.errors import Invalid
from paperclip.lib.rest.json import JSONParser
from paperclip.lib.text import as_uuid
from paperclip.secrets.keyring import Keyring, project_variables_mask
from paperclip.secrets.masking import Mask, MaskedStream
from tasks.api.parsers import BoundedUpload

# Any bytes at all survive being decoded and encoded this way.
LOSSLESS = "surrogateescape"


def masked(value: Any, mask: Mask, key: str = "") -> Any:
    if isinstance(value, dict):
        return {mask.apply(name): masked(inner, mask, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [masked(inner, mask, key) for inner in value]
    # Ids are not masked, because an agent may be given one, such as a project's, through its environment.
    if not isinstance(value, str) or (key.endswith(("Id", "Ids")) and as_uuid(value)):
        return value
    return mask.apply(value)


def callers_mask(parser_context: Mapping[str, Any] | None) -> Mask | None:
    """Return the mask for the caller's secrets, or None if the caller is not an agent."""
    request = (parser_context or {})["request"]
    # The header is tested first, because the CSRF check for a cookie reads the body before `request.auth` is set.
    header = request.META.get("HTTP_AUTHORIZATION")
    if header and request.auth and request.auth.agent:
        mask = Keyring(request.auth.agent).mask(header.partition(" ")[2])
        if getattr(request.auth.run, "has_project_variables", False):
            mask.extend(project_variables_mask(request.auth.agent.company_id))
        return mask
    return None


class MaskingJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        data = super().parse(stream, media_type, parser_context)
        return masked(data, mask) if data and (mask := callers_mask(parser_context)) else data


def masked_copy(file: "UploadedFile[Any]", mask: Mask) -> TemporaryUploadedFile:
    copy = TemporaryUploadedFile(mask.apply(file.name or ""), file.content_type, 0, file.charset)
    stream, is_binary = MaskedStream(mask), False
    for text in codecs.iterdecode(file.chunks(), "utf-8", LOSSLESS):
        is_binary |= "\0" in text
        copy.write(stream.feed(text).encode(errors=LOSSLESS))
    copy.write(stream.close().encode(errors=LOSSLESS))
    copy.size = copy.tell()
    copy.seek(0)
    file.close()
    if is_binary and stream.has_masked:
        copy.close()
        raise Invalid("secret_in_file", "This binary file holds one of your secrets. Take that out first.")
    return copy


class MaskingUpload(BoundedUpload):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        parsed = super().parse(stream, media_type, parser_context)
        if mask := callers_mask(parser_context):
            for name, files in list(parsed.files.lists()):
                parsed.files.setlist(name, [masked_copy(file, mask) for file in files])
        return parsed
