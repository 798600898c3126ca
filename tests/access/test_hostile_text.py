"""Text at the size limit that is built to be slow. Work is counted in calls, which no busy machine changes."""

import sys

import pytest
from django.test import Client

from paperclip.dashboard import markdown
from paperclip.lib.text import BODY_LIMIT, normalise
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
        calls_for(lambda n=n: markdown.to_html.__wrapped__(pattern * (n // len(pattern)), "ACME")) for n in (600, 6000)
    )
    assert large < 15 * small


def test_text_that_is_nearly_all_markup_is_shown_as_it_is():
    assert markdown.to_html("<b>" + "![" * 20_000, "ACME") == "<pre>&lt;b&gt;" + "![" * 20_000 + "</pre>"


def test_an_endless_run_of_accents_is_broken_up_before_it_is_sorted():
    marks = "\u0301\u0316" * 100_000
    runs = normalise(f"x{marks}").split("\N{COMBINING GRAPHEME JOINER}")
    assert (max(map(len, runs)), sum(map(len, runs))) == (31, 200_001)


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


class Endless:
    """A request body that is never held whole."""

    def __init__(self):
        self.given = 0

    def read(self, size):
        self.given += size
        return b" " * size

    readline = read


@pytest.mark.parametrize("path", ["issues", "issues/ACME-1/attachments"])
def test_a_gigabyte_body_is_refused_without_being_read(world, path):
    world.task()
    body, content_type = Endless(), "multipart/form-data; boundary=b" if "attach" in path else "application/json"
    environ = {"wsgi.input": body, "CONTENT_LENGTH": str(2**30), "CONTENT_TYPE": content_type}
    reply = world.board.client.generic("POST", f"/api/companies/{world.company.id}/{path}", **environ)
    assert (reply.status_code, body.given < 3 * 2**20) == (413, True)
