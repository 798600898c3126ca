"""Reads a stored patch as numbered lines, and makes the characters in it that cannot be seen visible."""

import re
from collections.abc import Iterator
from typing import NamedTuple

ADDED, REMOVED, SAME, HUNK, NOTE = "added", "removed", "same", "hunk", "note"
OLD, NEW = "old", "new"
HUNK_HEADER = re.compile(r"@@ -([0-9]{1,10})(?:,[0-9]+)? \+([0-9]{1,10})")
MODES = re.compile(r"old mode ([0-7]+)\nnew mode ([0-7]+)\n")
# These are the control characters but tab, the spaces that look like a plain one, and Unicode's characters that
# are drawn as nothing, which include those that reorder text. Code can hide behind any of them.
HIDDEN = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u1680\u17b4\u17b5\u180b-\u180f\u2000-\u200f\u2028-\u202f"
    "\u205f-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)


class Line(NamedTuple):
    """`old` and `new` are its numbers in the two versions of the file, or 0 where it has none."""

    kind: str
    old: int
    new: int
    text: str


def lines_of(patch: str) -> Iterator[Line]:
    """Only a line feed ends a line, as in git."""
    old = new = 0
    for raw in patch.split("\n"):
        sign = raw[:1]
        if sign == "+":
            yield Line(ADDED, 0, new, raw[1:])
            new += 1
        elif sign == "-":
            yield Line(REMOVED, old, 0, raw[1:])
            old += 1
        elif sign == " ":
            yield Line(SAME, old, new, raw[1:])
            old, new = old + 1, new + 1
        elif header := HUNK_HEADER.match(raw):
            old, new = int(header[1]), int(header[2])
            yield Line(HUNK, 0, 0, raw)
        elif raw and not raw.startswith(("old mode", "new mode")):
            yield Line(NOTE, 0, 0, raw.removeprefix("\\ "))


def mode_change(patch: str) -> str:
    modes = MODES.match(patch)
    return f"{modes[1]} → {modes[2]}" if modes else ""


def code_point(found: re.Match[str]) -> str:
    return f"U+{ord(found[0]):04X}"


def revealed(text: str) -> str:
    return HIDDEN.sub(lambda found: f"⟨{code_point(found)}⟩", text)
