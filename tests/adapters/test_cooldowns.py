from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from paperclip.adapters.clis.errors import CliError
from paperclip.adapters.services import cool_down_of
from paperclip.heartbeats.admission import Admitted, admit
from paperclip.heartbeats.scheduler import waiting_agents
from tasks.models import Task
from tests.adapters.standin import init, is_refused, prints, result, succeeds
from tests.world import Api, ok, refused

FOR_AN_HOUR = is_refused(429, "Rate limit reached. Try again in 1h.")


def seconds_of_rest(cli):
    return pytest.approx((cool_down_of(cli.agent).until - timezone.now()).total_seconds(), abs=5)


def test_nine_agents_on_one_account_wait_for_the_reset_and_resume_one_by_one(hire, world):
    nine = [hire(f"Agent{number}", env={"ANTHROPIC_API_KEY": "shared"}) for number in range(9)]
    elsewhere = hire("Elsewhere", env={"ANTHROPIC_API_KEY": "another"})
    for cli in nine:
        world.task(cli)
    nine[0].run(FOR_AN_HOUR)

    assert {cli.admit().reason for cli in nine} == {"cooling_down"}
    assert waiting_agents(timezone.now()) == []
    assert isinstance(elsewhere.admit(), Admitted)
    assert world.notices() == ["rate_limit"]

    reset, resumed = cool_down_of(nine[0].agent).until, []
    for seconds in range(-5, 90, 10):
        with time_machine.travel(now := reset + timedelta(seconds=seconds), tick=False):
            resumed.append([agent.id for agent in waiting_agents(now) if isinstance(admit(agent.id), Admitted)])
    assert resumed == [[], *[[cli.id] for cli in nine]]


def test_limits_count_against_nobody_and_each_doubles_the_rest(ada, world, clock):
    task = world.task(ada)
    for rest in (30, 60, 120, 240):
        admitted = ada.admit()
        ok(Api(admitted.token).checkout(task))
        run = ada.run(is_refused(429, "Slow down"), admitted=admitted)
        assert (run["status"], run["errorCode"], seconds_of_rest(ada)) == ("interrupted", "rate_limited", rest)
        clock.advance(rest + 1)
    held = Task.objects.get(id=task["id"])
    assert (held.status, held.failed_runs, held.runs_without_progress) == ("in_progress", 0, 0)
    assert (ada.agent.status, ada.agent.idle_runs, ada.agent.backoff_level) == ("idle", 0, 0)


def test_a_subscriptions_reset_time_is_used(ada):
    limit = {"status": "rejected", "resetsAt": timezone.now().timestamp() + 7200}
    ada.run(
        prints(init(), {"type": "rate_limit_event", "rate_limit_info": limit}, result(error="You've hit your limit"))
    )
    assert seconds_of_rest(ada) == 7200


def test_a_cli_that_would_sleep_until_the_reset_is_stopped(ada):
    retry = {"attempt": 1, "error_status": 429, "error": "rate_limit", "retry_delay_ms": 600_000}
    run = ada.run(prints(init(), {"type": "system", "subtype": "api_retry", **retry}, then="sleep 60"))
    assert (run["errorCode"], run["signal"], seconds_of_rest(ada)) == ("rate_limited", "SIGTERM", 600)


def test_the_fallback_model_stands_in_until_it_is_limited_too(hire, clock):
    ada = hire(model="big", fallbackModel="small")
    ada.run(FOR_AN_HOUR)
    ada.run(is_refused(429, "Try again in 5 minutes"))
    assert (ada.starts[0].option("--model"), ada.admit().reason) == ("small", "cooling_down")
    for seconds, model in ((301, "small"), (3300, "big")):
        clock.advance(seconds)
        ada.run(succeeds())
        assert ada.starts[0].option("--model") == model


def test_only_the_board_ends_a_cool_down(ada, world):
    ada.run(FOR_AN_HOUR)
    assert refused(world.run(world.ceo).delete(f"/agents/{ada.id}/cool-down")) == (403, "board_only")
    ok(world.board.delete(f"/agents/{ada.id}/cool-down"))
    assert isinstance(ada.admit(), Admitted)


def test_a_refused_login_stops_the_agent_at_once_and_tells_the_board(ada, world):
    assert ada.run(is_refused(None, "Not logged in · Please run /login"))["errorCode"] == "login_refused"
    assert (ada.agent.status, world.notices()) == ("error", ["agent_error"])
    assert "claude auth login" in ada.agent.status_note


def test_a_model_that_talks_about_limits_causes_none(ada):
    assert ada.run(succeeds(text="Fixed the status 429 rate limit and the invalid API key."))["status"] == "succeeded"
    assert cool_down_of(ada.agent) is None


@time_machine.travel(datetime(2030, 1, 1, 12, tzinfo=UTC), tick=False)
@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Rate limit reached. Please try again in 6m30s.", 390),
        ("Rate limit reached. Please try again in 250ms.", 0.25),
        ("Quota exceeded. Please retry in 34.5s.", 34.5),
        ("You have exhausted your capacity on this model. Your quota will reset after 2h3m4s.", 7384),
        ("You've hit your usage limit. Try again in 1 day 2 hours.", 93600),
        ("You've hit your usage limit. Try again at 3:45 PM.", 13560),
        ("You've hit your usage limit. Try again at Jan 2nd, 2030 12:00 PM.", 86460),
        ("You've hit your usage limit. Try again at 99:99 PM.", None),
        ("Credit balance is too low", None),
    ],
)
def test_reset_times_are_read_from_prose(message, seconds):
    assert CliError(message).is_rate_limit
    assert CliError(message).reset == (seconds and timezone.now() + timedelta(seconds=seconds))
