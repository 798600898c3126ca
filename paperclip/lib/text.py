import functools
import hashlib
import re
import unicodedata
import uuid
from typing import Literal

from django.utils.text import slugify

TITLE_LIMIT = 500
BODY_LIMIT = 200_000

ACCENTS = re.compile(r"[\u0300-\u036f]")
TERMINAL_CODES = re.compile(r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]|[\x00-\x08\x0b-\x1f\ud800-\udfff]")
# The stroke is part of these letters, so Unicode decomposition does not remove it.
STROKED_LETTERS = str.maketrans("đøłħ", "dolh")


@functools.cache
def long_runs_of_marks() -> re.Pattern[str]:
    marks = (char for char in map(chr, range(0x20000)) if unicodedata.combining(unicodedata.normalize("NFD", char)[0]))
    mark = f"[{''.join(marks)}]"
    return re.compile(f"{mark}{{30}}(?={mark})")


def normalise(text: str, form: Literal["NFC", "NFD"] = "NFC") -> str:
    """Sorting a run of combining marks takes quadratic time, so long ones are broken up as Unicode prescribes."""
    if text.isascii():
        return text
    return unicodedata.normalize(form, long_runs_of_marks().sub("\\g<0>\N{COMBINING GRAPHEME JOINER}", text))


def fold(text: str) -> str:
    """Return the text without case or accents."""
    bare = ACCENTS.sub("", normalise(text.casefold(), "NFD"))
    return normalise(bare).translate(STROKED_LETTERS)


def slug(name: str) -> str:
    return slugify(fold(name))[:80].strip("-")


def excerpt(text: str, length: int = 500) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def printable(output: str) -> str:
    """Return a program's output without the codes that are meant for a terminal."""
    return TERMINAL_CODES.sub("", output)


def camel(name: str) -> str:
    """Convert a snake_case name to the camelCase that the API uses."""
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def as_uuid(ref: str | uuid.UUID) -> uuid.UUID | None:
    try:
        return ref if isinstance(ref, uuid.UUID) else uuid.UUID(ref)
    except ValueError:
        return None


def code_block(text: str) -> str:
    """Return the text as an indented block of Markdown, which no text in it can close."""
    storable = text.replace("\0", "").encode(errors="replace").decode()
    return "\n".join(f"    {line}".rstrip() for line in storable.splitlines())


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
