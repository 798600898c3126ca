"""Turns a CLI's JSON lines into a transcript in the run's log, and records whether the CLI succeeded."""

import contextlib
import json
import re
import tempfile
import textwrap
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.utils import timezone

from agents.outcome import Outcome, failure
from paperclip.adapters.clis.errors import CliError
from paperclip.adapters.clis.session_files import LONGEST_LINE, Tail
from paperclip.adapters.clis.setup import Setup
from paperclip.adapters.clis.tally import Tally
from paperclip.adapters.run_context import RunContext
from paperclip.adapters.run_plan import RunPlan
from paperclip.adapters.supervision import Listener
from paperclip.lib.rest.serializers import timestamp
from paperclip.sandbox.commands import POLL_SEC

SHOWN_LENGTH = 2000
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
GAVE_UP = failure("gave_up", "It was stopped, since its retries could not help.")
# Reading an event of an unexpected shape raises one of these.
MALFORMED_EVENT_ERRORS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

# The key for a custom base URL that has none. Without any key, a CLI would send its login to that URL.
PLACEHOLDER_KEY = "no-key"

Event = dict[str, Any]


def option(name: str, *values: object) -> list[str]:
    """Return arguments that repeat the option once for each value that is set."""
    return [part for value in values if value for part in (name, str(value))]


@dataclass(frozen=True)
class Launch(Setup):
    """Everything that is needed to start a CLI for one run."""

    context: RunContext
    model: str
    agenda: RunPlan  # Adapters in other packages read it by this name.
    tally: Tally


class Lines:
    """Joins pieces of text into lines. A line longer than LONGEST_LINE is dropped, and returned as None."""

    def __init__(self) -> None:
        self.pending: str | None = ""

    def feed(self, text: str) -> list[str | None]:
        first, *rest = text.split("\n")
        fits = self.pending is not None and len(self.pending) + len(first) <= LONGEST_LINE
        *lines, self.pending = [f"{self.pending}{first}" if fits else None, *rest]
        return lines


def storable(text: str) -> str:
    """Replace NUL and unpaired surrogates, which JSON can carry but PostgreSQL cannot store."""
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
        self.tails = [Tail.from_end(path) for path in resumed]
        self.followed = self.tally.session_id if self.tails else None

    @property
    def stderr_tail(self) -> str:
        """The end of the CLI's standard error, with secrets masked."""
        return storable(self.context.mask.apply(self.stderr)[-SHOWN_LENGTH:].strip())

    def on_event(self, event: Event) -> None:
        raise NotImplementedError

    @contextlib.contextmanager
    def standard_input(self, prompt: str) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile() as stdin:  # unlike a pipe, a file cannot block the worker
            stdin.write(prompt.encode())
            stdin.seek(0)
            yield stdin

    def session_files(self) -> Iterable[Path]:
        """Return the session files to read, for a CLI that writes its usage there earlier than to its output."""
        return []

    def on_record(self, record: Event) -> None:
        """Handle a new line of a session file."""

    def read_records(self) -> None:
        if self.tally.session_id and self.followed != self.tally.session_id:
            self.tails = [Tail(path, 0) for path in self.session_files()]
            self.followed = self.tally.session_id if self.tails else None
        for tail in self.tails:
            for line in tail.new_lines():
                with contextlib.suppress(*MALFORMED_EVENT_ERRORS):
                    self.on_record(json.loads(line))

    def write(self, stream: str, text: str) -> None:
        if stream != "stdout":
            text = COLOUR.sub("", text)
            self.stderr = (self.stderr + text)[-8 * SHOWN_LENGTH :]
            return super().write(stream, text)
        # Text with no JSON is logged in one piece, because parsing a large output line by line is slow.
        if self.lines.pending == "" and "{" not in text:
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
        text = self.context.mask.apply(text)  # mask first, because a secret that is cut in half would not be masked
        if len(text) > SHOWN_LENGTH:
            text = f"{text[:SHOWN_LENGTH]}… ({len(text) - SHOWN_LENGTH:,} more characters)"
        return storable(text)

    def note(self, text: str) -> None:
        super().write("system", self.shortened(text) + "\n")

    def fail(self, message: str, status: object = None, reset: datetime | None = None) -> None:
        if not self.gave_up:  # any later error is only the CLI's reaction to being stopped
            self.cli_error = CliError(self.shortened(message), status if isinstance(status, int) else None, reset)

    def give_up(self, message: str, status: object = None, reset: datetime | None = None) -> None:
        """Stop the CLI, which would otherwise hold its task while it retries for minutes or sleeps until the reset."""
        self.fail(message, status, reset)
        self.gave_up = True
