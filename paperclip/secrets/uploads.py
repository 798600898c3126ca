"""An agent's files are masked like its text."""

import codecs
from collections.abc import Mapping
from typing import IO, Any

from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile

from agents.errors import Invalid
from paperclip.secrets.masking import Mask, MaskedStream
from paperclip.secrets.parsers import callers_mask
from tasks.api.uploads import BoundedUpload

# Any bytes at all survive being decoded and encoded this way.
LOSSLESS = "surrogateescape"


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
