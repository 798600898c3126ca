"""Times every page and admin list at 100,000 tasks. Run it with `make bench`; its name keeps it out of `make test`."""

import os
import statistics
import time

from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from paperclip.dashboard.costs.tables import REPORTS
from paperclip.dashboard.live import HEADER
from tests.benchmarks.seed import seed
from tests.pages.support import Member, html_addresses
from tests.world import World

TASKS = int(os.environ.get("BENCH_TASKS", 100_000))
LIMIT_MS, WARM_UP, ROUNDS = 150, 4, 7


def variants(world, task):
    """Filters that match much, little and nothing, and pages far from the first."""
    goal = world.company.goals.get(title="Grow market 1").id
    paths = [
        *[f"?goal={goal}", f"goals/{goal}", "issues?page=1000", "issues?group=priority", "issues?waiting=you"],
        *[f"issues?goal={goal}", f"issues?assignee={world.backend.id}", "issues?status=blocked&status=in_progress"],
        *[f"issues?view=board&goal={goal}", "issues?billing_code=team-1", "issues?priority=critical&status=done"],
        *["issues?q=dang+nhap", "issues?q=audit+invoice", "issues?view=board&q=audit+invoice", "issues?q=the"],
        *["search?q=invoice", "search?q=s", "search?q=51234", "activity?moved_to=blocked", "activity?by=system"],
        *[f"activity?by={world.backend.id}", "activity?about=goal", f"activity?day={task.created_at:%Y-%m-%d}"],
        *[f"costs?period={period}&by={report}" for period in ("30d", "all") for report in REPORTS],
        *[f"costs?period=all&by=goal&goal={goal}", f"costs?by=task&agent={world.backend.id}"],
    ]
    return [world.company.get_absolute_url() + path for path in paths]


def admin_lists():
    names = (f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist" for model in admin.site._registry)
    return [reverse("admin:index"), *map(reverse, names)]


def measure(client, url, **headers):
    """The median time of the whole request in milliseconds, its queries and its status."""
    times = []
    for _ in range(WARM_UP + ROUNDS):
        start = time.perf_counter()
        response = client.get(url, headers=headers)
        times.append(1000 * (time.perf_counter() - start))
    with CaptureQueriesContext(connection) as queries:
        client.get(url, headers=headers)
    return statistics.median(times[WARM_UP:]), len(queries), response.status_code


def test_every_page_answers_in_time(transactional_db, settings):
    world = World()
    seed(world, TASKS)
    client, task = Member(world.user), world.company.tasks.get(number=1)
    pages = html_addresses(task, world.company.runs.latest("created_at")).values()
    results = {url: measure(client, url) for url in [*pages, *variants(world, task), *admin_lists()]}
    version = client.get("/ACME/").context["viewer"].version
    results["an unchanged page's poll"] = measure(client, "/ACME/", **{HEADER: version})

    print(f"\n{TASKS:,} tasks, median of {ROUNDS}\n{'ms':>7} {'queries':>7}")
    for url, (milliseconds, queries, status) in sorted(results.items(), key=lambda item: -item[1][0]):
        print(f"{milliseconds:7.1f} {queries:7} {url}" + (f"  ({status})" if status != 200 else ""))
    # Some admin lists are for the owner alone.
    assert [url for url, (*_, status) in results.items() if status > 204 and not url.startswith("/admin/")] == []
    assert [url for url, (milliseconds, *_) in results.items() if milliseconds > LIMIT_MS] == []
