"""Lines of a diff as HTML, in parts of a bounded size. Python makes them, because a template is too slow."""

import html
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from django.utils.safestring import SafeString, mark_safe

from paperclip.dashboard.diffs.colours import Pieces
from tasks.queries.patches import HIDDEN, Line, code_point, lines_of

LINES_PER_PART, CHARACTERS_PER_PART = 1000, 100_000
# The browser lays out a block only when it comes into view. Until then, its tens of lines give its height.
LINES_PER_BLOCK = 100
HIDDEN_RUN = re.compile(f"{HIDDEN.pattern}+")
MAX_MARKS, MAX_NAMED = 20, 4


@dataclass
class Part:
    """`start` is the position of its first line in the file's patch."""

    start: int
    lines: list[Line]
    is_last: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.lines)


def parts_of(patch: str, start: int = 0) -> Iterator[Part]:
    part, size = Part(start, []), 0
    for line in itertools.islice(lines_of(patch), start, None):
        if len(part.lines) == LINES_PER_PART or size >= CHARACTERS_PER_PART:
            yield part
            part, size = Part(part.end, []), 0
        part.lines.append(line)
        size += len(line.text)
    if part.lines:
        yield Part(part.start, part.lines, is_last=True)


def mark(run: re.Match[str]) -> str:
    named = [code_point(found) for found in HIDDEN.finditer(run[0][:MAX_NAMED])]
    more = [f"and {len(run[0]) - MAX_NAMED:,} more"] * (len(run[0]) > MAX_NAMED)
    return f"<mark>{' '.join(named + more)}</mark>"


def text_html(text: str) -> str:
    """Each hidden character is shown by its number. Past the first few, a short sign keeps the line's size down."""
    escaped = html.escape(text, quote=False)
    if not HIDDEN.search(escaped):
        return escaped
    return HIDDEN.sub("\N{REPLACEMENT CHARACTER}", HIDDEN_RUN.sub(mark, escaped, count=MAX_MARKS))


def line_html(line: Line, pieces: Pieces | None) -> str:
    # Windows line ends are common and harmless, so they get a quiet sign.
    text = line.text.removesuffix("\r")
    if pieces and not HIDDEN.search(text):
        escaped = ((colour, html.escape(piece.removesuffix("\r"), quote=False)) for colour, piece in pieces if piece)
        code = "".join(f'<span class="{colour}">{piece}</span>' if colour else piece for colour, piece in escaped)
    else:
        code = text_html(text)
    ending = " crlf" * (text != line.text)
    numbers = f' data-old="{line.old}"' * bool(line.old) + f' data-new="{line.new}"' * bool(line.new)
    return f'<p class="{line.kind}{ending}"{numbers}><code>{code}</code></p>'


def part_html(part: Part, colours: Mapping[int, Pieces] | None = None) -> SafeString:
    """A part without `colours` says so, and the page's script then asks for them."""
    rows = [line_html(line, (colours and colours.get(at)) or None) for at, line in enumerate(part.lines)]
    blocks = "".join(block_html(rows[at : at + LINES_PER_BLOCK]) for at in range(0, len(rows), LINES_PER_BLOCK))
    return mark_safe(f'<div class="part{" uncoloured" * (colours is None)}" data-start="{part.start}">{blocks}</div>')


def block_html(rows: Sequence[str]) -> str:
    return f'<div class="block tens-{len(rows) // 10}">{"".join(rows)}</div>'
