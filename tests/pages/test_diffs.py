"""Turning a stored patch into lines and colours, without git."""

import html
import re

from paperclip.dashboard.diffs import colours
from paperclip.dashboard.diffs.rendering import LINES_PER_PART, part_html, parts_of
from tasks.queries.patches import lines_of


def text_of(markup):
    return [html.unescape(re.sub("<[^>]*>", "", code)) for code in re.findall("<code>(.*?)</code>", markup)]


def added(*lines):
    return f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)


def coloured(*files):
    parts = [(name, next(parts_of(patch))) for name, patch in files]
    found = colours.colour_parts([(name, part.lines) for name, part in parts])
    return [part_html(part, one) for (_, part), one in zip(parts, found, strict=True)]


def test_lines_are_numbered_as_git_numbers_them():
    patch = "old mode 100644\nnew mode 100755\n@@ -7,2 +9,2 @@ def f\n a\u2028b\n--- x\n\\ No newline\n+@@ -1 +1 @@\n"
    assert list(lines_of(patch)) == [
        ("hunk", 0, 0, "@@ -7,2 +9,2 @@ def f"),
        ("same", 7, 9, "a\u2028b"),
        ("removed", 8, 0, "-- x"),
        ("note", 0, 0, "No newline"),
        ("added", 0, 10, "@@ -1 +1 @@"),
    ]


def test_parts_together_have_every_line_once():
    patch = added(*map(str, range(2 * LINES_PER_PART)))
    parts = list(parts_of(patch))
    assert [part.is_last for part in parts] == [False, False, True]
    assert [line for part in parts for line in part.lines] == list(lines_of(patch))
    assert next(parts_of(patch, parts[1].start)) == parts[1]


def test_colours_change_no_text_and_hidden_characters_show():
    lines = ['"""Two', 'lines <script>"""', "", "\tif x & 1:  # é\r", "a = 1  # \u202e\u200b }", "b\rc"]
    python, unknown = coloured(("a.py", added(*lines)), ("a.unknown", added(*lines)))
    shown = [*lines[:3], "\tif x & 1:  # é", "a = 1  # U+202E U+200B }", "bU+000Dc"]
    assert text_of(python)[1:] == text_of(unknown)[1:] == shown
    assert '<span class="s">lines &lt;script&gt;"""</span>' in python
    assert ("<span" in unknown, 'class="added crlf"' in python) == (False, True)


def test_a_flood_of_hidden_characters_stays_small():
    markup = part_html(next(parts_of(added("\u200ba" * 1000, "\u200b" * 1000))))
    assert ("\u200b" in markup, len(markup) < 4000, "and 996 more" in markup) == (False, True, True)


def test_a_text_that_is_too_slow_to_colour_stays_plain_and_spares_the_next():
    slow, quick = colours.lex([("a.py", "x = [1, 2]\n" * 300_000), ("b.py", "if\n")])
    assert (slow, quick) == ([], [["k", 2], ["", 1]])
