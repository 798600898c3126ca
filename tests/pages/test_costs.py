import csv
import io
import re
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.html import strip_tags
from playwright.sync_api import expect

from paperclip.dashboard.costs import tables
from tests.costs.support import report, stream
from tests.pages.support import url_of
from tests.pages.test_overview import poll
from tests.world import id_of, ok

COSTS = "/ACME/costs"
PRICED = {"provider": "anthropic", "model": "claude-sonnet-4-5"}


def spend(world, cents=None, agent=None, days_ago=0, **body):
    at = timezone.now() - timedelta(days=days_ago)
    return ok(report(world.board, cents, agentId=id_of(agent or world.backend), occurredAt=at.isoformat(), **body))


def text_at(board, url):
    return " ".join(strip_tags(board.get(url).text.replace("><", "> <")).split())


def lines_at(board, query):
    return [(line.name, str(line.total)) for line in board.get(f"{COSTS}?{query}").context["lines"]]


def csv_at(board, query):
    text = b"".join(board.get(f"{COSTS}.csv?{query}").streaming_content).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text)))[1:]


def test_the_four_kinds_of_cost_stay_apart(world, board):
    spend(world, 250)
    spend(world, agent=world.frontend, inputTokens=1_000_000, **PRICED)
    spend(world, agent=world.cto, inputTokens=70, billingType="subscription_included")
    spend(world, agent=world.cmo, inputTokens=900)
    shown = text_at(board, COSTS)
    for words in ("≈ $5.50 + unknown", "Billed $2.50", "Estimated ≈ $3.00", "Subscription 1 cost", "Unknown 1 cost"):
        assert words in shown
    expected = [("Frontend", "≈ $3.00"), ("Backend", "$2.50"), ("CMO", "Unknown"), ("CTO", "Subscription")]
    assert lines_at(board, "by=agent") == expected
    assert [row[:5] for row in csv_at(board, "by=agent")] == [
        ["Frontend", "", "3", "0", "0"],
        ["Backend", "2.5", "", "0", "0"],
        ["CMO", "", "", "0", "1"],
        ["CTO", "", "", "1", "0"],
    ]


@pytest.mark.parametrize("words", ["Nothing reported", "Unknown"])
def test_no_page_shows_silence_or_an_unknown_cost_as_zero(world, board, words):
    goal = world.goal()
    task = world.task(world.backend, goalId=goal["id"])
    for scope in ("{C}", f"/agents/{world.backend.id}"):
        ok(world.board.patch(f"{scope}/budgets", budgetMonthlyCents=5000))
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        if words == "Unknown":
            ok(report(run, inputTokens=900))
    pages = ["/ACME/", COSTS, f"{COSTS}/budgets/{world.backend.id}", f"/ACME/goals/{goal['id']}", url_of(task)]
    for url in [*pages, world.backend.get_absolute_url(), run.run.get_absolute_url()]:
        shown = text_at(board, url)
        assert (words in shown, "$0.00" in shown) == (True, False), url


def test_each_report_and_page_counts_its_own_costs(world, board):
    goal = world.goal("Launch")
    below = world.goal("Beta", parentId=goal["id"])
    project = ok(world.board.post("{C}/projects", name="Mobile"))
    task = world.task(title="Ship", goalId=below["id"], projectId=project["id"], billingCode="growth")
    spend(world, 700, issueId=task["id"])
    spend(world, 100, world.cto, model="m2")
    for by, first, second in [
        ("goal", "Beta", "No goal"),
        ("project", "Mobile", "No project"),
        ("billing_code", "growth", "No billing code"),
        ("task", "ACME-1 Ship", "No task"),
        ("model", "m1 (acme-ai)", "m2 (acme-ai)"),
    ]:
        assert lines_at(board, f"by={by}") == [(first, "$7.00"), (second, "$1.00")]
    for by in ("agent", "goal", "project"):
        for line in board.get(f"{COSTS}?by={by}").context["lines"]:
            assert board.get(COSTS + line.url).context["total"] == line.total
    assert lines_at(board, f"goal={goal['id']}") == lines_at(board, "task=acme-1") == [("Backend", "$7.00")]
    for url, amount in [("/ACME/", "$8.00"), (f"/ACME/?goal={goal['id']}", "$7.00"), ("/ACME/?goal=none", "$1.00")]:
        assert f"All costs {amount}" in text_at(board, url)
    for url in (f"/ACME/goals/{goal['id']}", url_of(task), world.backend.get_absolute_url()):
        assert "Cost $7.00" in text_at(board, url), url


def test_the_period_chooses_the_costs_and_the_bars(world, board):
    for cents, days_ago in [(1, 0), (10, 6), (100, 7), (1000, 400)]:
        spend(world, cents, days_ago=days_ago)
    day = timezone.now().date() - timedelta(days=7)
    for query, total, step in [
        ("period=7d", "$0.11", "day"),
        ("period=30d", "$1.11", "day"),
        (f"period=7d&since={day}&until={day}", "$1.00", "day"),
        ("period=all", "$11.11", "month"),
        ("since=0001-01-01&until=9999-12-31", "$11.11", "month"),
    ]:
        shown = board.get(f"{COSTS}?{query}").context
        assert (str(shown["total"]), shown["chart"].step) == (total, step)
        assert sum(bar.total.billed for bar in shown["chart"].bars) == shown["total"].billed
    assert [bar.billed for bar in board.get(f"{COSTS}?period=7d").context["chart"].bars] == [100, 0, 0, 0, 0, 0, 10]


@pytest.mark.parametrize("query", ["period=soon", "since=x", "since=2026-02-02&until=2026-02-01", "agent=1"])
def test_a_bad_filter_is_named(world, board, query):
    spend(world, 100)
    page = board.get(f"{COSTS}?{query}")
    assert ('role="alert"' in page.text, page.context["lines"]) == (True, [])
    assert board.get(f"{COSTS}.csv?{query}").status_code == 400


def test_the_csv_has_every_row_and_no_formula(world, board, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    monkeypatch.setattr(tables, "BATCH", 2)
    for cents in (100, 300, 200):
        spend(world, cents, issueId=world.task(title="T", billingCode="=1+1")["id"], model="@SUM(A1)")
    assert lines_at(board, "by=task") == [("ACME-2 T", "$3.00"), ("ACME-3 T", "$2.00")]
    assert "The CSV has them all" in text_at(board, f"{COSTS}?by=task")
    assert [row[1] for row in csv_at(board, "by=task")] == ["3", "2", "1"]
    assert [csv_at(board, f"by={by}")[0][0] for by in ("billing_code", "model")] == ["'=1+1", "'@SUM(A1) (acme-ai)"]


def test_a_budget_stops_and_resumes_its_agent(world, board):
    spend(world, 900)
    url = f"{COSTS}/budgets/{world.backend.id}"
    board.submit(url, {"budget_monthly_micros": "8.50", "run_cap_micros": "2"})
    agent = world.fresh(world.backend)
    assert (agent.status, agent.budget_monthly_micros, agent.run_cap_micros) == ("paused", 8_500_000, 2_000_000)
    assert "Used up $9.00 of $8.50 $2.00 a run" in text_at(board, COSTS)
    for typed in ({"budget_monthly_micros": "-1"}, {"run_cap_micros": "0.001"}, {"budget_monthly_tokens": 10**17}):
        assert board.submit(url, typed).status_code == 422
    board.submit(url, {"budget_monthly_micros": ""})
    agent = world.fresh(world.backend)
    assert (agent.status, agent.budget_monthly_micros, agent.run_cap_micros) == ("idle", 0, 2_000_000)


def test_company_and_project_budgets_are_set_and_others_are_out_of_reach(world, other_world, board):
    project = ok(world.board.post("{C}/projects", name="Mobile"))
    spend(world, 900, projectId=project["id"], inputTokens=50)
    board.submit(f"{COSTS}/budgets/{world.company.id}", {"budget_monthly_micros": "10"})
    board.submit(f"{COSTS}/budgets/{project['id']}", {"budget_monthly_tokens": "1000"})
    assert [budget.percent for budget in board.get(COSTS).context["budgets"]] == [90, 5]
    assert world.notices() == ["budget_warning"]
    for words in ("changed the monthly budget of Acme", "warned that Acme is near its budget"):
        assert words in text_at(board, "/ACME/activity")
    assert board.get(f"{COSTS}/budgets/{other_world.cto.id}").status_code == 404


def test_avoided_launches_are_counted(world, board):
    world.company.agents.filter(name__in=["CTO", "CMO"]).update(skipped_wakes=600)
    assert "1,200 launches avoided" in text_at(board, "/ACME/")
    assert "1,200 heartbeats found nothing to do" in text_at(board, COSTS)


@pytest.mark.parametrize("days_ago", [0, 40])
def test_a_booked_cost_refreshes_open_pages(world, board, days_ago):
    spend(world, 5)
    has_changed = poll(board, COSTS)
    assert not has_changed()
    spend(world, 5, days_ago=days_ago)
    assert has_changed()


def test_a_run_shows_what_it_streams_and_counts_it_once(world, board):
    with world.run(world.backend) as run:
        url = run.run.get_absolute_url()
        ok(report(run, 100))
        has_changed = poll(board, url)
        stream(run, 250_000, output_tokens=1200)
        assert has_changed()
        assert "Cost so far $1.25 Tokens 1,200" in text_at(board, url)
    assert "Cost $1.25 Tokens 1,200" in text_at(board, url)


def test_the_page_follows_costs_and_keeps_its_period(page, live_world):
    spend(live_world, 100, days_ago=40)
    spend(live_world, 5000, live_world.cto)
    page.goto(COSTS)
    page.locator("#period-menu summary").click()
    page.get_by_role("link", name="All time").click()
    page.locator("#filter-agent summary").click()
    page.get_by_role("radio", name="Backend").check()
    expect(page.locator("#sums .big").first).to_have_text("$1.00", timeout=15_000)
    spend(live_world, 25)
    expect(page.locator("#sums .big").first).to_have_text("$1.25", timeout=15_000)


def test_the_chart_says_nothing_of_days_to_come(world, board):
    spend(world, 100)
    today = timezone.now().date()
    page = board.get(f"{COSTS}?since={today - timedelta(days=2)}&until={today + timedelta(days=9)}")
    assert len(page.context["chart"].bars) == 12
    assert re.findall(r'<li title="[^:]+: ([^"]+)"', page.text) == ["Nothing reported", "Nothing reported", "$1.00"]


def test_half_a_cent_is_rounded_as_in_the_api(world, board):
    assert spend(world, costMicros=405_000)["costCents"] == 41
    assert str(board.get(COSTS).context["total"]) == "$0.41"
