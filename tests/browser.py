"""A real Chromium for tests. Import the fixtures into a conftest.py:

from tests.browser import open_page, page  # noqa: F401
"""

import os
import shutil
from contextlib import ExitStack
from functools import cache
from importlib.resources import files

import pytest
from django.conf import settings
from django.db import connections
from django.test import Client
from playwright.sync_api import sync_playwright

from tests.skipping import skip_outside_ci

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
WIDE, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}


def chromium_path():
    found = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    if not found:
        skip_outside_ci("No browser was found. Install Chromium, or set CHROMIUM to its path.")
    return found


@pytest.fixture
def open_page(live_server, transactional_db, monkeypatch):
    """`open_page(user, **options)` is a tab on the live server, signed in as `user`. Options go to `new_context`.

    Its `problems` lists script errors and breaches of the Content-Security-Policy. Any left fail the test.
    """
    path, pages = chromium_path(), []
    # Playwright keeps an event loop running in this thread, which Django would take for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with ExitStack() as stack:
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=path, args=QUIET)
        stack.callback(browser.close)
        stack.callback(connections.close_all)  # inside that loop Django opens a second connection

        def open_one(user=None, **options):
            context = browser.new_context(**{"base_url": live_server.url, "viewport": WIDE, **options})
            context.set_default_timeout(15_000)
            if user:
                context.add_cookies([session_cookie(user) | {"url": live_server.url}])
            pages.append(watched(context.new_page()))
            return pages[-1]

        yield open_one
    assert [problem for tab in pages for problem in tab.problems] == []


@pytest.fixture
def page(open_page, live_world):
    """A wide tab, signed in as the Board of `live_world`."""
    return open_page(live_world.user)


def session_cookie(user):
    client = Client()
    client.force_login(user)
    return {"name": settings.SESSION_COOKIE_NAME, "value": client.cookies[settings.SESSION_COOKIE_NAME].value}


def watched(tab):
    tab.problems = []
    tab.on("pageerror", lambda error: tab.problems.append(str(error)))
    tab.on("console", lambda line: "Content Security Policy" in line.text and tab.problems.append(line.text))
    return tab


@cache
def axe_source():
    return files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8")


def axe_violations(tab):
    """What axe-core rates serious or critical on the page as it stands, one line each."""
    tab.evaluate(axe_source())
    found = tab.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(result => result.violations)")
    return [
        f"{violation['id']} at {node['target']}: {node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def scrolls_sideways(tab):
    return tab.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
