import re
import unicodedata

from django.utils.text import slugify

TITLE_LIMIT = 500
BODY_LIMIT = 200_000

ACCENTS = re.compile(r"[\u0300-\u036f]")
# These letters carry their mark in the glyph, so decomposing leaves them as they are.
STROKED_LETTERS = str.maketrans("đøłħ", "dolh")


def fold(text: str) -> str:
    """The text without case or accents."""
    bare = ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(STROKED_LETTERS)


def slug(name: str) -> str:
    return slugify(fold(name))[:80].strip("-")


def excerpt(text: str, length: int = 500) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def camel(name: str) -> str:
    """A Python name as it is spelled on the wire."""
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)
