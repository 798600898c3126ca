"""Accessibility, width and weight."""

import re
from pathlib import Path

import pytest
from django.contrib.staticfiles import finders

from tests.browser import PHONE, WIDE, axe_violations, scrolls_sideways
from tests.pages.support import crowd, html_addresses

LOOKS = [(WIDE, "light"), (PHONE, "dark")]
OUTSIDE = ["/login", "/login/some-token", "/setup", "/nowhere"]


def flaws(page, urls):
    found = []
    for url in urls:
        assert page.goto(url).status == (404 if url == "/nowhere" else 200), url
        found += [f"{url}: {flaw}" for flaw in axe_violations(page) + ["scrolls sideways"] * scrolls_sideways(page)]
    return found


@pytest.mark.parametrize(("viewport", "scheme"), LOOKS, ids=["wide", "phone"])
def test_the_main_pages_are_accessible_and_fit(open_page, live_world, viewport, scheme):
    task = crowd(live_world)
    page = open_page(live_world.user, viewport=viewport, color_scheme=scheme)
    assert flaws(page, ["/ACME/", "/ACME/issues", task.get_absolute_url()]) == []


@pytest.mark.slow
@pytest.mark.parametrize(("viewport", "scheme"), LOOKS, ids=["wide", "phone"])
def test_every_page_is_accessible_and_fits(open_page, live_world, viewport, scheme):
    page = open_page(live_world.user, viewport=viewport, color_scheme=scheme)
    empty = flaws(page, ["/ACME/", "/ACME/issues", "/ACME/goals"])
    assert empty + flaws(page, [*html_addresses(crowd(live_world)).values(), *OUTSIDE]) == []


def test_the_policy_lets_the_admin_and_the_api_docs_work(page):
    page.goto("/admin/")
    page.goto("/api/docs")
    page.locator(".opblock").first.wait_for(timeout=60_000)
    assert page.problems == []


def test_javascript_is_under_100_kb(board):
    scripts = re.findall(r'<script[^>]* src="/static/([^"]+)"', board.get("/ACME/").text)
    sizes = [Path(finders.find(script)).stat().st_size for script in scripts]
    assert 0 < sum(sizes) < 100_000
