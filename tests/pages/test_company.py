"""Agents, runs, goals, activity and settings."""

import re

import pytest

from agents.models import Agent
from paperclip.adapters.registry import all_adapters
from paperclip.adapters.run_log import append_log
from paperclip.heartbeats.scheduler import fire_timers
from tests.pages.support import crowd
from tests.world import Api, ok


def test_an_agent_is_woken_paused_resumed_and_terminated(world, board):
    for do, status in [("wake", "running"), ("pause", "paused"), ("resume", "idle"), ("terminate", "terminated")]:
        assert board.submit("/ACME/agents/backend", do=do).status_code == 200
        assert world.fresh(world.backend).status == status


def test_a_hire_is_approved_and_an_agent_resumed_from_the_overview(world, board):
    crowd(world)
    hire = world.company.approvals.get(type="hire_agent").get_absolute_url()
    assert f'href="{hire}">Review it' in board.get("/ACME/").text
    board.submit(hire, do="approve")
    assert world.company.agents.get(name="Copywriter 0").status == "idle"
    board.submit("/ACME/", do="resume")
    assert board.get("/ACME/").context["stopped"] == []


def test_a_key_is_shown_once_and_can_be_revoked(world, board):
    token = re.search(r"pcp_\w+", board.submit("/ACME/agents/backend", {"purpose": "laptop"}, do="make_key").text)[0]
    assert token not in board.get("/ACME/agents/backend").text
    assert Api(token).get("/agents/me").status_code == 200
    board.submit("/ACME/agents/backend", do="revoke_key")
    assert Api(token).get("/agents/me").status_code == 401


def test_every_adapter_setting_has_a_field(board):
    wanted = {f"{name}.{key}" for name, adapter in all_adapters().items() for key in adapter.Config().fields}
    assert wanted <= board.form("/ACME/agents/new").keys()


def test_an_edit_keeps_the_environment_without_showing_it(world, board):
    typed = {
        "name": "Ada",
        "process.command": "run",
        "process.args": "--say 'two words'",
        "process.env": "KEY=s3cr3t=x",
    }
    board.submit("/ACME/agents/new", typed)
    before = Agent.objects.get(name="Ada").adapter_config
    assert before["args"] == ["--say", "two words"]
    assert "s3cr3t" not in board.get("/ACME/agents/ada/edit").text
    board.submit("/ACME/agents/ada/edit", {"process.args": "", "process.timeoutSec": "60", "cron": "0 9 * * 1"})
    agent = Agent.objects.get(name="Ada")
    assert agent.adapter_config == {"command": "run", "env": before["env"], "timeoutSec": 60}
    assert agent.next_timer_at.hour == 9


@pytest.mark.parametrize(
    ("url", "name", "value"),
    [
        ("agents/backend/edit", "cron", "every day"),
        ("agents/backend/edit", "interval_sec", "0"),
        ("agents/backend/edit", "process.args", "'unclosed"),
        ("agents/backend/edit", "process.env", "no equals sign"),
        ("agents/backend/edit", "process.env", "1BAD=x"),
        ("agents/backend/edit", "process.timeoutSec", "-1"),
        ("settings", "escalate_after_sec", "9" * 12),
        ("settings", "max_returns", "0"),
        ("settings", "name", "a\0b"),
        ("goals/new", "title", "x" * 501),
    ],
)
def test_bad_input_is_one_error_on_its_field(board, url, name, value):
    response = board.submit(f"/ACME/{url}", {name: value})
    assert response.status_code == 422
    assert {field: len(errors) for field, errors in response.context["form"].errors.items()} == {name: 1}


def test_an_edit_leaves_alone_a_value_that_its_list_does_not_offer(world, board):
    Agent.objects.filter(id=world.backend.id).update(adapter_type="from_elsewhere")
    board.submit("/ACME/agents/backend/edit", {"title": "Engineer"})
    agent = world.fresh(world.backend)
    assert (agent.title, agent.adapter_type) == ("Engineer", "from_elsewhere")


def test_odd_addresses_are_never_a_server_error(world, board):
    world.configure(timezone="Asia/Ho_Chi_Minh")
    world.task()
    paths = ["agents/%00", "issues/%00", "search?q=%00-", "search?q=%C2%B2", "issues/new?parent=%00&goal=x", "?goal=x"]
    paths += ["activity?day=0001-01-01", "activity?day=9999-12-31", "activity?before=1e99", "activity?task=%00"]
    paths += [
        "issues?page=-1",
        "issues?page=" + "9" * 30,
        "issues?group=x&view=y",
        "issues?q=%26%7C!",
        "goals/new?parent=x",
    ]
    assert {board.get(f"/ACME/{path}").status_code for path in paths} == {200, 404}
    assert board.post("/ACME/", {"do": "nothing"}).status_code == 400


def test_settings_are_saved_and_recorded(world, board):
    board.submit("/ACME/settings", {"timezone": "Asia/Ho_Chi_Minh", "digest_time": "", "require_review": "on"})
    changes = ok(world.board.get("{C}/activity"))[0]["details"]["changes"]
    assert {name: change["to"] for name, change in changes.items()} == {
        "timezone": "Asia/Ho_Chi_Minh",
        "digestTime": None,
        "requireReview": True,
    }


def test_a_run_shows_the_end_of_its_log_as_text(world, board):
    task = world.task(world.backend)
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        for text in ("The start.", "x" * 200_000, "\x1b[31m<b>The end.</b>"):
            append_log(run.run, "stdout", text)
    response = board.get(run.run.get_absolute_url())
    assert "x&lt;b&gt;The end." in response.text
    assert "The start." not in response.text
    assert [row.identifier for row in response.context["tasks"]] == ["ACME-1"]
    assert b"".join(board.get(f"/ACME/runs/{run.run.id}/log").streaming_content).startswith(b"The start.")


def test_the_burn_up_rises_as_tasks_are_added_and_finished(world, board, clock):
    goal = world.goal()
    first = world.task(world.backend, goalId=goal["id"])
    clock.advance(86400)
    world.task(world.backend, goalId=goal["id"])
    clock.advance(86400)
    world.finish(world.backend, first)
    chart = board.get(f"/ACME/goals/{goal['id']}").context["burn_up"]

    def levels(line):
        return list(dict.fromkeys(100 - float(point.split(",")[1]) for point in line.split()))

    assert (levels(chart.scope), levels(chart.done)) == ([0, 50, 100], [0, 50])


def test_activity_is_filtered_and_paged(world, board, monkeypatch):
    task = crowd(world)

    def actions(query):
        return [event.row.action for event in board.get(f"/ACME/activity?{query}").context["events"]]

    assert actions(f"task={task.identifier.lower()}&moved_to=blocked&by={task.assignee_agent_id}") == ["issue.updated"]
    assert actions("day=2001-01-01") == []
    assert actions(f"about=goal&day={task.created_at:%Y-%m-%d}") == ["goal.created"] * 2
    monkeypatch.setattr("paperclip.dashboard.views.activity.PAGE_SIZE", 1)
    older = board.get("/ACME/activity?about=goal").context["older"]
    assert board.get(f"/ACME/activity?about=goal&before={older}").context["older"] is None


def test_an_agents_page_says_why_its_last_wake_was_skipped(world, board, clock):
    clock.advance(301)
    fire_timers()
    assert "Its inbox was empty" in board.get("/ACME/agents/backend").text
