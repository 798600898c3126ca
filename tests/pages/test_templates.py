"""The templates' source stays readable, and takes its addresses from the URL map."""

import re

import pytest
from django.conf import settings

LONGEST_LINE = 120
TAG = r"\{%(?:(?!%\}).)*%\}|\{\{(?:(?!\}\}).)*\}\}"
ADDRESS = re.compile(rf'\b(?:href|src|action|formaction|hx-get|hx-post|data-progress)="((?:{TAG}|[^"])*)"')


def lines():
    root = settings.ASSETS / "templates"
    found = [
        (f"{path.relative_to(root)}:{number}", line)
        for path in sorted(root.rglob("*.html"))
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    ]
    assert found
    return found


def is_joined_by_hand(address):
    """A path must come whole from one tag or variable. A query or a fragment may follow it."""
    path = re.split(r"[?#]|\{% querystring", address)[0]
    branches = re.split(r"\{% (?:elif|else) .*?%\}", re.sub(r"\{% (?:if|endif) .*?%\}", "", path))
    return any(branch and not re.fullmatch(TAG, branch) for branch in branches)


def test_no_line_is_too_long():
    """Django cannot break a tag, so a line that holds only one tag may be longer."""
    assert [place for place, line in lines() if len(line) > LONGEST_LINE and not re.fullmatch(TAG, line.strip())] == []


def test_no_address_is_joined_by_hand():
    assert [place for place, line in lines() if any(map(is_joined_by_hand, ADDRESS.findall(line)))] == []


@pytest.mark.parametrize(
    "address",
    [
        "/login",
        "{{ home }}issues",
        "{{ task.get_absolute_url }}/edit",
        "{% url 'tasks' prefix %}/{{ task.identifier }}",
        "{{ home }}{% if ready %}{{ path }}{% endif %}",
    ],
)
def test_a_joined_address_is_noticed(address):
    assert [is_joined_by_hand(found) for found in ADDRESS.findall(f'<a href="{address}">')] == [True]
