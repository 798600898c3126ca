"""Replaces known secret values in text, either in a whole string or in a stream."""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

REDACTED = "***REDACTED***"
# Masking anything shorter would garble ordinary words.
SHORTEST_SECRET, SHORTEST_CREDENTIAL = 8, 12
# The credential in “Bearer abc”, and the password in a URL.
INNER_CREDENTIAL = re.compile(r"^(?:bearer|basic|token) +(\S+)$|^[\w+.-]+://[^/:@]*:([^/@]+)@", re.IGNORECASE)


def parts(value: str) -> Iterator[str]:
    """The value, and the pieces of it that a program may print alone."""
    yield (value := value.strip())
    yield from (line.strip() for line in value.splitlines() if len(line.strip()) >= SHORTEST_CREDENTIAL)
    if inner := INNER_CREDENTIAL.match(value):
        yield inner[1] or inner[2]


def json_escapes(text: str) -> set[str]:
    escaped = {json.dumps(text, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)}
    return escaped | {one.replace("/", r"\/") for one in escaped}


def spellings(text: str) -> set[str]:
    """Return the text as it is, URL-quoted, and JSON-escaped once and twice. An agent's JSON quotes its tools' JSON."""
    once = json_escapes(text)
    return {text, quote(text, safe="")}.union(once, *map(json_escapes, once))


class Mask:
    def __init__(self, values: Iterable[str] = ()) -> None:
        pieces = {part for value in values for part in parts(value) if len(part) >= SHORTEST_SECRET}
        # Longest first, so that a value is never left half masked by one that it starts with.
        self.spellings = sorted(set[str]().union(*map(spellings, pieces)), key=len, reverse=True)

    def extend(self, other: "Mask") -> None:
        self.spellings = sorted({*self.spellings, *other.spellings}, key=len, reverse=True)

    def matches(self, text: str) -> Iterable[re.Match[str]]:
        present = [re.escape(spelling) for spelling in self.spellings if spelling in text]
        return re.finditer("|".join(present), text) if present else ()

    def apply(self, text: str) -> str:
        return self.split(text, len(text))[0]

    def split(self, text: str, cut: int) -> tuple[str, str]:
        """Return the masked text before `cut`, and the unchanged rest.

        If a value spans the cut, the cut moves past it.
        """
        clear, position = [], 0
        for match in self.matches(text):
            if match.start() >= cut:
                break
            clear.append(text[position : match.start()])
            position = match.end()
        cut = max(cut, position)
        return REDACTED.join([*clear, text[position:cut]]), text[cut:]

    def undecided_from(self, text: str) -> int:
        """Return the index from which the end of the text could be the start of a value, or else the text's length."""
        cut = len(text)
        for spelling in self.spellings:
            start = max(len(text) - len(spelling), -1)
            while (start := text.find(spelling[0], start + 1, cut)) >= 0:
                if spelling.startswith(text[start : start + SHORTEST_SECRET]) and spelling.startswith(text[start:]):
                    cut = start
        return cut


class MaskedStream:
    """Masks text in chunks. The end of a chunk is held back only while it could be the start of a value."""

    def __init__(self, mask: Mask) -> None:
        self.mask, self.held = mask, ""
        self.has_masked = False

    def feed(self, chunk: str) -> str:
        text = self.held + chunk
        ready, self.held = self.mask.split(text, self.mask.undecided_from(text))
        self.has_masked |= ready + self.held != text
        return ready

    def close(self) -> str:
        rest, self.held = self.held, ""
        ready = self.mask.apply(rest)
        self.has_masked |= ready != rest
        return ready
