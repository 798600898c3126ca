"""Markdown from agents and people, as HTML that can run nothing and load nothing."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import nh3
from django.urls import reverse
from django.utils.html import escape
from markdown_it import MarkdownIt
from markdown_it.token import Token

TAGS = {
    *("a", "blockquote", "br", "code", "em", "h3", "h4", "h5", "h6", "hr", "li", "ol", "p", "pre", "s", "strong"),
    *("table", "tbody", "td", "th", "thead", "tr", "ul"),
}
# Each of these characters costs parsing time. Text with more of them than any real document is shown unparsed.
MARKUP, MAX_MARKUP = re.compile(r"[][*_|`<&\\\n]"), 10_000
MENTION = re.compile(r"agent://([0-9a-fA-F-]{36})")


def image_as_link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Render an image as a link.

    Loading it would tell a third party who reads the page, and its URL could leak data.
    """
    image = tokens[index]
    label = f"Image: {escape(image.content or image.attrs['src'])}"
    return label if env.get("in_link") else f'<a href="{escape(image.attrs["src"])}">{label}</a>'


def link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    env["in_link"] = token.nesting == 1
    if mention := MENTION.match(str(token.attrs.get("href", ""))):
        token.attrs["href"] = reverse("agent", args=[env["prefix"], mention[1]])
    return str(renderer.renderToken(tokens, index, options, env))


def heading(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Render headings as h3 or lower, because the page has its own h1 and h2."""
    tokens[index].tag = f"h{max(int(tokens[index].tag[1]), 3)}"
    return str(renderer.renderToken(tokens, index, options, env))


def text(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Render text, and turn the identifiers of the company's tasks into links."""
    html, prefix = escape(tokens[index].content), env["prefix"]
    if env.get("in_link"):
        return html
    return re.sub(rf"\b{prefix}-[0-9]{{1,9}}\b", task_link(prefix), html)


@functools.cache
def task_link(prefix: str) -> str:
    """Return the replacement for `re.sub`. The URL is reversed once, because one text can name thousands of tasks."""
    sample = f"{prefix}-0"
    return f'<a href="{reverse("task", args=[prefix, sample])}">{sample}</a>'.replace(sample, r"\g<0>")


@functools.cache
def parser() -> MarkdownIt:
    markdown = MarkdownIt("gfm-like", {"html": False, "breaks": True})
    assert markdown.linkify is not None
    markdown.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # Otherwise `main.py` would become a link.
    rules = {"image": image_as_link, "text": text, "link_open": link, "link_close": link}
    for name, rule in (rules | {"heading_open": heading, "heading_close": heading}).items():
        markdown.add_render_rule(name, rule)
    return markdown


@functools.lru_cache(maxsize=256)  # a live page renders the same thread again and again
def to_html(source: str, prefix: str) -> str:
    if len(MARKUP.findall(source)) > MAX_MARKUP:
        return f"<pre>{escape(source)}</pre>"
    return nh3.clean(
        parser().render(source, {"prefix": prefix}),
        tags=TAGS,
        attributes={"a": {"href"}, "ol": {"start"}},
        url_schemes={"http", "https", "mailto"},
        link_rel="noopener noreferrer nofollow",
    )


def to_plain(source: str) -> str:
    """Return the text as one line without markup, for an excerpt."""
    pieces = []
    for block in parser().parse(source):
        inline = (" " if token.type.endswith("break") else token.content for token in block.children or [])
        pieces.append("".join(inline) if block.children else block.content)
    return " ".join(" ".join(pieces).split())
