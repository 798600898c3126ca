"""The manual cannot drift from the code."""

import re
from pathlib import Path

from agents.models import Company
from agents.text import camel
from tasks.inbox import ACTIONS
from tasks.lifecycle import NEXT_STATUSES

ROOT = Path(__file__).resolve().parents[1]
RULES = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")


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


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        prose = re.sub(r"`[^`\n]*`", "", page.read_text(encoding="utf-8"))
        for target in re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
