"""Syntax colours for lines of a diff. Whatever goes wrong, the lines stay plain and their text stays whole."""

import itertools
import json
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from tasks.queries.patches import HUNK, Line

# Colours are only an aid, so readers can never have more than two processes at work for one web process.
turns = threading.BoundedSemaphore(2)

Runs = list[tuple[str, int]]
Pieces = list[tuple[str, str]]  # These are the colour and the text of each piece of a line.


def lex(texts: Sequence[tuple[str, str]]) -> list[Runs]:
    """Return the colours of each (file name, text), for as many as there was time for."""
    if not texts or not turns.acquire(timeout=3):
        return []
    command = [sys.executable, "-P", "-m", "paperclip.dashboard.diffs.lexer_process"]
    try:
        printed = subprocess.run(command, input=json.dumps(texts).encode(), capture_output=True).stdout
    except OSError:
        return []
    finally:
        turns.release()
    return [json.loads(line) for line in printed.split(b"\n")[:-1]]


def passages(lines: Sequence[Line]) -> Iterator[list[int]]:
    """Yield the positions of lines that follow each other in one version of the file, which a lexer can read."""
    for is_header, group in itertools.groupby(range(len(lines)), lambda at: lines[at].kind == HUNK):
        hunk = [] if is_header else list(group)
        if any(lines[at].old and not lines[at].new for at in hunk):
            yield [at for at in hunk if lines[at].old]
        if new := [at for at in hunk if lines[at].new]:
            yield new


def split_into_lines(text: str, runs: Runs) -> Iterator[Pieces]:
    """The text is always ours. The lexer only says how long each colour lasts."""
    pieces: Pieces = []
    start = 0
    for colour, size in [*runs, ("", len(text))]:
        first, *others = text[start : start + size].split("\n")
        pieces.append((colour, first))
        for other in others:
            yield pieces
            pieces = [(colour, other)]
        start += size


def colour_parts(parts: Sequence[tuple[str, Sequence[Line]]]) -> list[dict[int, Pieces]]:
    """For each (path, lines), return the pieces of its lines by their position."""
    coloured: list[dict[int, Pieces]] = [{} for _ in parts]
    jobs = [
        (PurePosixPath(path).name, "".join(f"{lines[at].text}\n" for at in passage), passage, found)
        for (path, lines), found in zip(parts, coloured, strict=True)
        for passage in passages(lines)
    ]
    for (_, text, passage, found), runs in zip(jobs, lex([job[:2] for job in jobs]), strict=False):
        found.update(zip(passage, split_into_lines(text, runs), strict=True))
    return coloured
