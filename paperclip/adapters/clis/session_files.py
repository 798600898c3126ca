"""Reads a CLI's session files. They are in the agent's home, so any of them may be a link, a pipe or endless."""

import contextlib
import fnmatch
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from paperclip.sandbox.links import UnsafePath, open_file, open_real

LONGEST_LINE = 4 * 2**20
# These keep one look short, because the same thread renews the run's lease.
MAX_BYTES, MAX_LINES, MAX_ENTRIES, MAX_FILES = 16 * LONGEST_LINE, 50_000, 100_000, 10


def find_files(home: Path, pattern: str) -> list[Path]:
    """Return what matches a glob pattern below the home. No link is followed."""
    found, allowance = [os.path.realpath(home)], iter(range(MAX_ENTRIES))
    for part in pattern.split("/"):
        entries = zip(itertools.chain.from_iterable(map(entries_in, found)), allowance, strict=False)
        found = [f"{folder}/{name}" for (folder, name), _ in entries if fnmatch.fnmatchcase(name, part)]
    return list(map(Path, found[:MAX_FILES]))


def entries_in(folder: str) -> Iterator[tuple[str, str]]:
    with contextlib.suppress(OSError, UnsafePath), contextlib.ExitStack() as stack:
        stack.callback(os.close, descriptor := open_real(folder, os.O_RDONLY | os.O_DIRECTORY))
        yield from ((folder, entry.name) for entry in stack.enter_context(os.scandir(descriptor)))


class Tail:
    """Reads the lines that are appended to a file, like `tail -f`."""

    def __init__(self, path: Path, position: int) -> None:
        self.path, self.position = path, position

    @classmethod
    def from_end(cls, path: Path) -> Self:
        with contextlib.suppress(OSError, UnsafePath), open_file(path) as file:
            return cls(path, file.seek(0, os.SEEK_END))
        return cls(path, 0)

    def new_lines(self) -> Iterator[bytes]:
        with contextlib.suppress(OSError, UnsafePath), open_file(self.path) as file:
            end = file.seek(self.position) + MAX_BYTES
            for _ in range(MAX_LINES):
                line = file.readline(LONGEST_LINE)
                if self.position >= end or not (line.endswith(b"\n") or len(line) == LONGEST_LINE):
                    return
                self.position += len(line)
                yield line
