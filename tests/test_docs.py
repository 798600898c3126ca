"""The manual cannot drift from the code."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from markdown_it import MarkdownIt

from agents.models import Company
from paperclip.adapters.run_log import LOG_LIMIT
from paperclip.cli import main
from paperclip.lib.db.tree import MAX_DEPTH
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT, camel
from tasks.models import MAX_BLOCKERS, MAX_LABELS, MAX_OFFERED, NEXT_STATUSES
from tasks.models.inbox_order import ACTIONS
from tasks.serializers.bodies import Policy

ROOT = Path(__file__).resolve().parents[1]
RULES = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")]
MB = 2**20


def table(header):
    """The rows under a header, each as the `code` words of its cells."""
    lines = RULES.partition(header)[2].partition("\n\n")[0].splitlines()[2:]
    return [[re.findall(r"`(\w+)`", cell) or cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def test_the_transition_table():
    assert {start: tuple(to) for [start], to in table("| From | To |")} == NEXT_STATUSES


def test_the_inbox_order():
    assert tuple(action for [action], _ in table("| `action` | What |")) == ACTIONS


def test_the_breaker_limits():
    limits = {camel(field.name): field.default for field in Company._meta.fields if field.name.startswith("max_")}
    assert {
        name: int(default) for [name], default, *_ in table("| Setting | Default | After that many | Then |")
    } == limits


def test_the_fixed_limits():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = {what: int(most.replace(",", "")) for what, most in re.findall(r"(?m)^\| (.+) \| (\d[\d,]*)", page)}
    assert stated == {
        "Title": TITLE_LIMIT,
        "Description or comment": BODY_LIMIT,
        "JSON body": settings.DATA_UPLOAD_MAX_MEMORY_SIZE / MB,
        "Any body sent in chunks, with no `Content-Length`": settings.DATA_UPLOAD_MAX_MEMORY_SIZE / MB,
        "Blockers of a task": MAX_BLOCKERS,
        "Agents in an offer": MAX_OFFERED,
        "Labels of a task": MAX_LABELS,
        "Review stages": Policy().fields["stages"].max_length,
        "Depth of the org chart, goal tree or a task tree": MAX_DEPTH,
        "A run's log": LOG_LIMIT / MB,
    }


def test_every_command_is_described():
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`(\w+)", "".join(re.findall(r"(?m)^\| (.+?) \|", page)))) == set(main.commands)


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def links(page):
    """Each as the file that it leads to, and its anchor."""
    targets = [urlsplit(target) for token in inline(page) if (target := token.attrGet("href") or token.attrGet("src"))]
    return [((page.parent / (to.path or page.name)).resolve(), to.fragment) for to in targets if not to.scheme]


def anchors(page):
    headings = [text.content for token, text in pairwise(tokens(page)) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = [
        f"{page.name} links to {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set((ROOT / "docs").rglob("*.md")) <= {target for target, _ in links(ROOT / "README.md")}


def test_the_source_files_that_are_named_exist():
    words = {
        word
        for page in PAGES
        for token in inline(page)
        if token.type == "code_inline"
        for word in token.content.split()
    }
    named = [
        word for word in words if re.fullmatch(r"(paperclip|tasks|goals|agents|tests|static)/[\w/]+\.(py|css)", word)
    ]
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
