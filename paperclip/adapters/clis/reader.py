"""Turns a CLI's JSON lines into a transcript in the run's log, and notes how it went."""

import contextlib
import json
import re
import textwrap
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from django.utils import timezone

from agents.outcome import Outcome, failure
from paperclip.adapters.clis.errors import CliError
from paperclip.adapters.clis.tally import Tally
from paperclip.adapters.run_context import RunContext
from paperclip.adapters.run_plan import RunPlan
from paperclip.adapters.supervision import POLL_SEC, Listener
from paperclip.lib.rest.serializers import timestamp

LONGEST_LINE = 4 * 2**20
SHOWN_LENGTH = 2000
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
GAVE_UP = failure("gave_up", "It was stopped, since its retries could not help.")
# What reading an event of an unexpected shape raises.
MALFORMED_EVENT_ERRORS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

# For a custom base URL with no key. Without one, a CLI would send its login there.
PLACEHOLDER_KEY = "no-key"

Event = dict[str, Any]


def option(name: str, *values: object) -> list[str]:
    """The option once for each value that is set."""
    return [part for value in values if value for part in (name, str(value))]


@dataclass(frozen=True)
class Launch:
    """What one start of a CLI is made from."""

    context: RunContext
    config: dict[str, Any]
    env: dict[str, str]
    model: str
    agenda: RunPlan  # Adapters in other packages read it by this name.
    tally: Tally
    scratch: Path

    def file(self, name: str, content: str) -> str:
        """A file that lasts as long as the run. No key belongs in one."""
        path = self.scratch / name
        path.write_text(content, encoding="utf-8")
        return str(path)


class Lines:
    """Joins pieces of text into lines. Of one that is too long to hold, only the fact is kept."""

    def __init__(self) -> None:
        self.pending: str | None = ""

    def feed(self, text: str) -> list[str | None]:
        first, *rest = text.split("\n")
        fits = self.pending is not None and len(self.pending) + len(first) <= LONGEST_LINE
        *lines, self.pending = [f"{self.pending}{first}" if fits else None, *rest]
        return lines


class Tail:
    """Follows a file of lines."""

    def __init__(self, path: Path, position: int) -> None:
        self.path, self.position = path, position

    def new_lines(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.position)
            while (line := file.readline(LONGEST_LINE)).endswith(b"\n") or len(line) == LONGEST_LINE:
                self.position += len(line)
                yield line


def storable(text: str) -> str:
    """JSON can carry NUL and half a surrogate pair, and PostgreSQL cannot."""
    return text.encode(errors="replace").decode().replace("\0", "\N{REPLACEMENT CHARACTER}")


def plain(value: object) -> str:
    """A tool's arguments or result, without the JSON around them."""
    if isinstance(value, list):
        return "\n".join(map(plain, value))
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    if isinstance(main := value.get("command", value.get("text")), str):
        return main
    return ", ".join(f"{name}: {part}" for name, part in value.items())


class Reader(Listener):
    """A subclass reads one CLI's events, in `on_event`."""

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch.context)
        self.launch, self.tally, self.model = launch, launch.tally, launch.model
        self.lines = Lines()
        self.answered = False  # the model said or did something
        self.finished = False  # the CLI reported that it was done
        self.gave_up = False
        self.cli_error: CliError | None = None
        self.stderr = ""
        self.started_at, self.next_look = timestamp(timezone.now()), 0.0
        resumed = self.session_files() if self.tally.session_id else []
        self.tails = [Tail(path, path.stat().st_size) for path in resumed]
        self.followed = self.tally.session_id if self.tails else None

    @property
    def stderr_tail(self) -> str:
        """The end of its standard error."""
        return storable(self.context.mask.apply(self.stderr)[-SHOWN_LENGTH:].strip())

    def on_event(self, event: Event) -> None:
        raise NotImplementedError

    def session_files(self) -> Iterable[Path]:
        """For a CLI that writes there, sooner than on its output, what it has used."""
        return []

    def on_record(self, record: Event) -> None:
        """A new line of a session file."""

    def read_records(self) -> None:
        if self.tally.session_id and self.followed != self.tally.session_id:
            self.tails = [Tail(path, 0) for path in self.session_files()]
            self.followed = self.tally.session_id if self.tails else None
        for tail in self.tails:
            with contextlib.suppress(OSError):
                for line in tail.new_lines():
                    with contextlib.suppress(*MALFORMED_EVENT_ERRORS):
                        self.on_record(json.loads(line))

    def write(self, stream: str, text: str) -> None:
        if stream != "stdout":
            text = COLOUR.sub("", text)
            self.stderr = (self.stderr + text)[-8 * SHOWN_LENGTH :]
            return super().write(stream, text)
        if self.lines.pending == "" and "{" not in text:  # spares a flood of plain lines the work below
            text, newline, rest = text.rpartition("\n")
            super().write(stream, text + newline)
            text = rest
        for line in self.lines.feed(text):
            self.read_line(line)
        return None

    def read_line(self, line: str | None) -> None:
        if line is None:
            return self.note(f"A line of over {LONGEST_LINE // 2**20} MB was left out.")
        try:
            return self.on_event(json.loads(line))
        except MALFORMED_EVENT_ERRORS:
            return super().write("stdout", f"{line}\n")

    def check(self) -> Outcome | None:
        if time.monotonic() >= self.next_look:
            self.read_records()
            self.next_look = time.monotonic() + POLL_SEC
        return super().check() or (GAVE_UP if self.gave_up else None)

    def close(self) -> None:
        if self.lines.pending != "":
            self.read_line(self.lines.pending)
        self.read_records()

    def say(self, text: str, end: str = "\n\n") -> None:
        self.answered |= bool(text.strip())
        self.tally.conversation.characters += len(text)
        super().write("stdout", storable(text) + end)

    def call(self, tool: str, arguments: object) -> None:
        self.answered = True
        super().write("stdout", f"▸ {storable(tool)}  {self.shown(arguments).lstrip()}\n")

    def result(self, output: object, *, failed: bool = False) -> None:
        super().write("stdout", f"{'    ✗ Failed' + chr(10) if failed else ''}{self.shown(output)}\n\n")

    def shown(self, value: object) -> str:
        text = plain(value).strip()
        self.tally.conversation.characters += len(text)
        return textwrap.indent(self.shortened(text), "    ")

    def shortened(self, text: str) -> str:
        text = self.context.mask.apply(text)  # first, or the cut could leave half a secret
        if len(text) > SHOWN_LENGTH:
            text = f"{text[:SHOWN_LENGTH]}… ({len(text) - SHOWN_LENGTH:,} more characters)"
        return storable(text)

    def note(self, text: str) -> None:
        super().write("system", self.shortened(text) + "\n")

    def fail(self, message: str, status: object = None, reset: datetime | None = None) -> None:
        if not self.gave_up:  # what follows is only its reaction to being stopped
            self.cli_error = CliError(self.shortened(message), status if isinstance(status, int) else None, reset)

    def give_up(self, message: str, status: object = None, reset: datetime | None = None) -> None:
        """Left alone, it would retry for minutes or sleep until the reset, holding its task."""
        self.fail(message, status, reset)
        self.gave_up = True
