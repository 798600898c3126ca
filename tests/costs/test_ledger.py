import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paperclip.costs.ledger import share
from paperclip.costs.queries import GROUPINGS, Total
from paperclip.costs.usage import Usage
from paperclip.heartbeats import scheduler
from tests.costs.support import report, stream
from tests.world import Api, ok, refused

SONNET = {"provider": "anthropic", "model": "claude-sonnet-4-5"}


def summary(world, query=""):
    return ok(world.board.get(f"{{C}}/costs/summary?{query}"))


@settings(derandomize=True, database=None)
@given(st.integers(0, 10**15), st.integers(1, 50))
def test_shares_add_up_exactly(amount, parts):
    shares = [share(amount, parts, index) for index in range(parts)]
    assert (sum(shares), max(shares) - min(shares) <= 1) == (amount, True)


def test_an_estimate_uses_the_list_price_of_each_kind_of_token_at_the_base_tier():
    million = 1_000_000
    usage = Usage(
        **SONNET, input_tokens=million, cached_input_tokens=million, cache_write_tokens=million, output_tokens=million
    )
    assert usage.priced() == ("estimated", 3_000_000 + 300_000 + 3_750_000 + 15_000_000)


@pytest.mark.parametrize(
    ("total", "text"),
    [
        (Total(), "$0.00"),
        (Total(billed=1_234_560_000), "$1,234.56"),
        (Total(billed=42), "$0.000042"),
        (Total(estimated=500_000), "≈ $0.50"),
        (Total(unknown_count=1), "Unknown"),
        (Total(billed=500_000, unknown_count=1), "$0.50 + unknown"),
        (Total(covered_count=1), "Subscription"),
    ],
)
def test_how_a_total_reads(total, text):
    assert str(total) == text


def test_billed_estimated_covered_and_unknown_stay_apart(world):
    run = world.run(world.backend)
    events = [
        ok(report(run, 150), 201),
        ok(report(run, **SONNET, outputTokens=1000)),
        ok(report(run, 999, billingType="subscription_included", outputTokens=7)),
        ok(report(run, 0, inputTokens=500)),
        ok(report(run, 0, billingType="metered_api", inputTokens=1)),
    ]
    assert [(event["basis"], event["costMicros"]) for event in events] == [
        ("billed", 1_500_000),
        ("estimated", 15_000),
        ("covered", 0),
        ("unknown", None),
        ("billed", 0),
    ]
    figures = summary(world)
    assert [figures[key] for key in ("billedMicros", "estimatedMicros", "unknownTokens", "spendCents")] == [
        1_500_000,
        15_000,
        500,
        152,
    ]
    assert ok(run.get(f"/heartbeat-runs/{run.run.id}"))["usageJson"]["costMicros"] == 1_515_000
    assert ok(run.get("/agents/me"))["spentMonthlyCents"] == ok(run.get("{C}"))["spentMonthlyCents"] == 152
    costs = ok(run.get("{C}/dashboard"))["costs"]
    assert (costs["monthSpendCents"], costs["monthUnknownCount"]) == (152, 1)


def test_a_killed_run_keeps_its_tokens_and_an_unknown_cost_is_not_zero(world, clock):
    run = world.run(world.backend)
    for _ in range(3):
        stream(run, input_tokens=1_000_000)
    clock.advance(21)
    scheduler.recover_runs()
    run.end()
    figures = summary(world)
    assert (figures["inputTokens"], figures["spendCents"], figures["unknownCount"]) == (1_000_000, None, 1)


def test_usage_reported_while_a_cancelled_run_dies_is_booked_once(world):
    run = world.run(world.backend)
    stream(run, 100)
    ok(world.board.post(f"/heartbeat-runs/{run.run.id}/cancel"))
    stream(run, 250)
    run.end()
    assert summary(world)["costMicros"] == 250


def test_a_runs_cost_is_shared_among_its_tasks_and_every_report_adds_up(world):
    goal = world.goal()
    below = world.goal("Part", parentId=goal["id"])
    project = ok(world.board.post("{C}/projects", name="Site"))
    tasks = [
        world.task(world.backend, goalId=goal["id"], billingCode="q3"),
        world.task(world.backend, goalId=below["id"], projectId=project["id"]),
        world.task(world.backend),
    ]
    with world.run(world.backend) as run:
        for task in tasks:
            ok(run.checkout(task))
            ok(run.move(task, "in_review"))
        stream(run, 1_000_000, output_tokens=10)
    with world.run(world.cto) as reviewer:
        ok(reviewer.move(tasks[2], "done"))
        stream(reviewer, 7)
    rows = {name: ok(world.board.get(f"{{C}}/costs/by-{name}")) for name in GROUPINGS}
    for name, report_rows in rows.items():
        assert [sum(row[key] for row in report_rows) for key in ("costMicros", "outputTokens")] == [1_000_007, 10], name
    by_task = [(row["identifier"], row["costMicros"]) for row in rows["issue"]]
    assert by_task == [("ACME-3", 333_340), ("ACME-1", 333_334), ("ACME-2", 333_333)]
    assert [row["billingCode"] for row in rows["billing-code"]] == [None, "q3"]
    assert summary(world, f"goalId={goal['id']}")["costMicros"] == 666_667
    assert summary(world, "from=2100-01-01T00:00:00Z")["costMicros"] == 0
    assert [row["agentName"] for row in ok(world.run(world.backend).get("{C}/costs/by-agent"))] == ["Backend"]


def test_a_replayed_event_counts_once_and_a_late_one_still_counts(world):
    run = world.run(world.backend).end()
    key = Api(ok(world.board.post("/agents/backend/keys"))["token"], world.company)
    assert [report(key, 5, heartbeatRunId=str(run.id), idempotencyKey="k").status_code for _ in range(2)] == [201, 200]
    ok(report(key, 3, occurredAt="2020-01-01T00:00:00Z"))
    assert (summary(world)["spendCents"], ok(key.get("/agents/me"))["spentMonthlyCents"]) == (8, 5)


def test_bad_cost_events(world, other_world):
    run = world.run(world.backend)
    assert refused(report(run, 1, agentId=str(world.cto.id))) == (403, "not_you")
    assert refused(report(run, 1, heartbeatRunId=str(world.run(world.cto).run.id))) == (422, "unknown_run")
    assert refused(report(run, 1, issueId=world.task(world.designer)["id"])) == (403, "not_visible")
    assert refused(report(run, 1, goalId=other_world.goal()["id"])) == (422, "unknown_reference")
    assert refused(report(run, 1, occurredAt="2100-01-01T00:00:00Z")) == (422, "in_the_future")
    assert refused(report(world.board, 1)) == (422, "agent_required")
    assert [report(run, cents).status_code for cents in (-1, 10**30, "lots")] == [400] * 3
