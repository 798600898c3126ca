"""Progress on standard error: on a terminal one line that changes, and in a log a line every few seconds."""

import sys
import threading
import time
from typing import Self

import click

from paperclip.stack.processes import print_status

LIVE_PAUSE_SEC, LOG_PAUSE_SEC = 0.2, 3.0
ERASE_LINE = "\x1b[K"


class ProgressMeter:
    """A `Progress` that prints from a thread, so that its clock keeps running during a long call such as a commit."""

    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty()
        self.latest = ("Starting", 0, 0)
        self.ended = threading.Event()
        self.thread = threading.Thread(target=self.keep_showing, daemon=True)

    def __call__(self, stage: str, done: int, total: int) -> None:
        self.latest = (stage, done, total)

    def __enter__(self) -> Self:
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.ended.set()
        self.thread.join()
        if self.is_live:
            click.echo(ERASE_LINE, nl=False, err=True)

    def keep_showing(self) -> None:
        started = time.monotonic()
        while not self.ended.wait(LIVE_PAUSE_SEC if self.is_live else LOG_PAUSE_SEC):
            stage, done, total = self.latest
            amount = f": {done:,} of {total:,}" if total else f": {done:,}" if done else ""
            line = f"{stage}{amount} ({time.monotonic() - started:.0f} s)"
            if self.is_live:
                # The cursor returns to the start of the line, so that any other message overwrites this one.
                click.echo(f"{ERASE_LINE}{line}\r", nl=False, err=True)
            else:
                print_status(line)
