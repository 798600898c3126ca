from collections.abc import Mapping
from typing import IO, Any

from rest_framework.parsers import MultiPartParser

from tasks.services import attachments

MULTIPART_OVERHEAD = 64 * 1024


class BoundedUpload(MultiPartParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        """Refuse a large upload by its Content-Length, before any of it is written to disk."""
        assert parser_context is not None
        if int(parser_context["request"].META["CONTENT_LENGTH"]) > attachments.SIZE_LIMIT + MULTIPART_OVERHEAD:
            raise attachments.too_large()
        return super().parse(stream, media_type, parser_context)
