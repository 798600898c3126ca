"""Run logs. They are kept in the database, so that any web server can read them."""

import json
from collections.abc import Iterator
from typing import Any

from django.utils import timezone

from agents.models import Run, RunLogChunk
from paperclip.lib.rest.serializers import timestamp
from paperclip.secrets.masking import Mask, MaskedStream

LOG_LIMIT = 8 * 1024 * 1024
EXCERPT_LENGTH = 2000


class RunLog:
    """Collects output, and writes it on `flush`. Past the limit only the last output is kept."""

    def __init__(self, run: Run, start: int = 0, mask: Mask | None = None) -> None:
        self.run = run
        self.written = self.size = start
        self.lines: list[str] = []
        self.count = 0
        self.tails = {"stdout": "", "stderr": "", "system": ""}
        self.masked = {stream: MaskedStream(mask or Mask()) for stream in self.tails}

    def write(self, stream: str, text: str) -> None:
        self.keep(stream, self.masked[stream].feed(text))

    def close(self) -> None:
        """Log the text that was held back because it could have been the start of a secret."""
        for stream, masked in self.masked.items():
            self.keep(stream, masked.close())

    def keep_tail(self, stream: str, text: str) -> None:
        self.tails[stream] = (self.tails[stream] + text[-EXCERPT_LENGTH:])[-EXCERPT_LENGTH:]

    def keep(self, stream: str, text: str) -> None:
        self.keep_tail(stream, text)
        if text and self.size < LOG_LIMIT:
            self.add_line(stream, text)
            if self.size >= LOG_LIMIT:
                self.add_line("system", f"\nThe log is cut here, at {LOG_LIMIT // 2**20} MB.\n")

    def add_line(self, stream: str, text: str) -> None:
        self.count += 1
        line = json.dumps({"ts": timestamp(timezone.now()), "stream": stream, "chunk": text, "seq": self.count})
        self.lines.append(line + "\n")
        self.size += len(line) + 1

    def flush(self) -> None:
        if self.lines:
            RunLogChunk.objects.create(run=self.run, start=self.written, end=self.size, content="".join(self.lines))
            self.written, self.lines = self.size, []

    def excerpt(self, stream: str) -> str:
        return self.tails[stream].replace("\0", "\N{REPLACEMENT CHARACTER}")


def log_size(run: Run) -> int:
    return run.log_chunks.order_by("-end").values_list("end", flat=True).first() or 0


def append_log(run: Run, stream: str, text: str) -> None:
    log = RunLog(run, log_size(run))
    log.write(stream, text)
    log.flush()


def read_log(run: Run, offset: int, limit: int) -> tuple[str, int | None]:
    """Return a slice of the log and the offset of the next slice, which is None at the end."""
    chunks = list(run.log_chunks.filter(end__gt=offset, start__lte=offset + limit).order_by("end"))
    rest = "".join(chunk.content for chunk in chunks)[offset - chunks[0].start :] if chunks else ""
    return rest[:limit], offset + limit if len(rest) > limit else None


def log_entries(run: Run, offset: int = 0) -> Iterator[dict[str, Any]]:
    """Yield the log's entries from `offset`, which must be the start of an entry."""
    for chunk in run.log_chunks.filter(end__gt=offset).order_by("end").iterator(chunk_size=20):
        yield from map(json.loads, chunk.content[max(offset - chunk.start, 0) :].splitlines())
