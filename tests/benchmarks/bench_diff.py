"""How long the Changes page takes for large diffs, from real git."""

import re
import time

import pytest

from tests.benchmarks.timing import Caller, milliseconds, p95
from tests.browser import open_page  # noqa: F401
from tests.pages.code import changes_url, in_review, shop
from tests.pages.support import Member
from tests.workspaces.conftest import own_data, repository  # noqa: F401

MOST_MS = 300
LINE = "total = compute(items[0], items[-1], label=LABELS.usual, rate=0.25)  # and a remark"


def files(count, lines, line=LINE):
    write = f'for (n = 0; n < {lines}; n++) print "{line}" > name'
    return f"""awk 'BEGIN {{ for (f = 0; f < {count}; f++) {{ name = "app/" f ".py"; {write}; close(name) }} }}'"""


DIFFS = {
    "5,000 lines in one file": files(1, 5000),
    "5,000 lines in 100 files": files(100, 50),
    "3,000 files": files(3000, 5),
    "over the limit of 4 MB": files(6, 12_000),
    "a million short lines": files(2, 500_000, ""),
}


@pytest.mark.parametrize("name", DIFFS)
def test_a_large_diff_opens_quickly(live_world, repository, open_page, name):  # noqa: F811
    url = changes_url(in_review(shop(live_world, repository), f"{DIFFS[name]}; git add -A; git commit -qm Large"))
    member = Member(live_world.user)
    html, caller = member.get(url).text, Caller.signed_in(member)
    started = time.thread_time()
    assert caller.get(url) == 200
    processor, server = 1000 * (time.thread_time() - started), p95(lambda: caller.get(url), quick_ms=MOST_MS / 2)
    print(f"\n{name}: {len(html) // 1000} kB in {server:.0f} ms ({processor:.0f} ms of Python's processor time)")
    query = {"version": re.search(r'data-diff="(\w+)"', html)[1], "part": "0-0"}
    colours = milliseconds(lambda: caller.get(f"{url}/lines", query))[0]
    page = open_page(live_world.user)
    page.goto("/ACME/")
    page.goto(url)
    ready = page.evaluate("performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd")
    print(f"ready in Chromium after {ready:.0f} ms; colours for its first part take {colours:.0f} ms")
    assert server < MOST_MS
