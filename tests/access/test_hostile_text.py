"""Text at the size limit that is built to be slow. Work is counted in calls, which no busy machine changes."""

import sys

import pytest
from django.test import Client

from agents.text import BODY_LIMIT
from paperclip.dashboard import markup
from tests.world import ok

PATTERNS = [
    "x",
    "[",
    "[a](",
    "*a ",
    "> ",
    "- ",
    "`",
    "@a ",
    "[@a](agent://",
    "|a|\n|-|\n",
    "http://a.b/",
    "<a ",
    "\u0301",
    "\\",
]


def calls_for(work):
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("pattern", PATTERNS)
def test_ten_times_the_text_is_about_ten_times_the_work(pattern):
    small, large = (
        calls_for(lambda n=n: markup.to_html.__wrapped__(pattern * (n // len(pattern)), "ACME")) for n in (600, 6000)
    )
    assert large < 15 * small


@pytest.mark.slow
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_comment_at_the_limit_is_stored_found_and_shown(world, pattern):
    text = "Read " + pattern * ((BODY_LIMIT - 5) // len(pattern))
    task = world.task(world.backend)
    ok(world.run(world.backend).move(task, "blocked", text))
    assert len(ok(world.board.get("{C}/issues?q=read"))) == 1
    client = Client()
    client.force_login(world.user)
    assert [client.get(path).status_code for path in ("/ACME/", "/ACME/issues/ACME-1")] == [200, 200]
