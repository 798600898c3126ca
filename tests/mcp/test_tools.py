"""The SDK's own client, talking over stdio to `paperclip mcp`, which talks to a live server."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from agents.models import Run
from paperclip.mcp import session as sessions
from paperclip.stack.processes import wait_until
from tests.end_to_end.stubborn import alive
from tests.services import neutral_environment
from tests.stack.instance import PAPERCLIP, free_port
from tests.world import BRIEF, ok

MODULE = (sys.executable, "-I", "-m", "paperclip.mcp")


class Model:
    """Calls tools as a model would."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def text(self, name, arguments, *, is_error):
        result = self.portal.call(self.client.call_tool, name, arguments)
        assert result.is_error == is_error, result.content
        assert result.structured_content is None
        return result.content[0].text

    def __call__(self, name, **arguments):
        text = self.text(name, arguments, is_error=False)
        return json.loads(text) if text[0] in "[{" else text

    def refused(self, name, **arguments):
        return self.text(name, arguments, is_error=True)


@contextmanager
def connect(url, key, command=MODULE, mode="auto", **environment):
    environment |= {"PAPERCLIP_API_URL": url, "PAPERCLIP_API_KEY": key}
    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=environment)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, mode=mode)) as client:
        yield Model(portal, client)


@pytest.fixture(autouse=True)
def patient_client(monkeypatch):
    """The SDK kills a server four seconds after closing its input, which a busy machine may need to finish a run."""
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 60)


@pytest.fixture
def laptop(live_world):
    """An external agent, with its long-lived key."""
    agent = live_world.hire("Laptop", live_world.cto, adapter_type="external")
    agent.key = ok(live_world.board.post(f"/agents/{agent.id}/keys"))["token"]
    return agent


def runs_of(agent):
    return list(Run.objects.filter(agent=agent).order_by("created_at").values_list("status", flat=True))


def test_a_launched_agent_works_a_task_with_every_tool(live_world, live_server):
    world = live_world
    goal = world.goal("Ship the app")
    stuck = world.blocked(world.backend)
    task, unwanted = world.task(world.cto, goalId=goal["id"], priority="high"), world.task(world.cto, title="Logo")
    for number in range(12):
        ok(world.board.say(task, f"Ghi chú {number}"))
    ref, run = task["identifier"], world.run(world.cto)

    with connect(live_server.url, run.token, mode="legacy") as call:
        tools = call.tools()
        assert call.client.server_info.name == "paperclip"
        assert "finish_run" not in tools
        assert len(json.dumps([tool.model_dump(exclude_none=True) for tool in tools.values()])) < 7500
        assert [item["action"] for item in call("inbox")] == ["unblock", "start", "start"]

        context = call("checkout_task", task=ref)
        assert context == call("get_task", task=ref.lower())
        assert (context["status"], context["assignee"], context["description"]) == ("in_progress", "cto", BRIEF)
        assert (context["goal"], context["earlierComments"]) == ({"title": "Ship the app"}, 2)
        assert call("list_comments", task=ref)[0]["body"] == "Ghi chú 0"
        assert call("list_goals")[0]["id"] == goal["id"]
        assert {"key": "cto", "you": True, "role": "cto", "status": "running", "reportsTo": "ceo"} in call(
            "list_agents"
        )

        first = call("create_task", title="Form", description=BRIEF, parent=ref, assignee="Frontend")
        second = call("create_task", title="QA", description=BRIEF, assignee="me", blocked_by=[first["task"]])
        assert call("get_task", task=second["task"])["blockedBy"][0]["task"] == first["task"]
        assert [row["task"] for row in call("list_tasks", assignee="frontend", status="todo")] == [first["task"]]
        assert first["task"] in call.refused("update_task", task=ref, status="done", comment="All done.")
        call("update_task", task=first["task"], status="cancelled", comment="Not needed.")
        call("comment", task=ref, body="Nearly there.")
        assert call("update_task", task=ref, status="done", comment="Fixed.")["status"] == "done"

        assert call("escalate_task", task=stuck["identifier"], comment="Who pays?")["waitingOn"].startswith("ceo")
        assert call("release_task", task=unwanted["identifier"], comment="Not mine.")["assignee"] == "ceo"

    assert runs_of(world.cto)[-1] == "running"


def test_refusals_are_tool_errors_with_their_message(live_world, live_server):
    task, run = live_world.task(live_world.frontend), live_world.run(live_world.backend)
    expected = run.checkout(task).json()

    with connect(f"{live_server.url}/api/", run.token) as call:
        assert call.refused("checkout_task", task=task["id"]).endswith(f"{expected['error']} [{expected['code']}]")
        assert "names no task" in call.refused("get_task", task="../agents/me")
        assert "no agent “nobody”" in call.refused("list_tasks", assignee="nobody")
        assert "status" in call.refused("list_tasks", status="finished")
        run.end()
        assert "Stop now" in call.refused("inbox")


def test_a_long_lived_key_opens_reopens_and_finishes_its_own_runs(live_world, live_server, laptop):
    with connect(live_server.url, laptop.key) as call:
        assert call("inbox") == "Empty."
        assert "proactive" in call.refused("create_task", title="An idea", description=BRIEF)
        first, second = (live_world.task(laptop)["identifier"] for _ in range(2))
        assert len(call("inbox")) == 2
        assert runs_of(laptop) == []

        call("checkout_task", task=first)
        assert "comment_required" in call.refused("finish_run")
        ok(live_world.board.post(f"/heartbeat-runs/{Run.objects.get().id}/cancel"))
        ok(live_world.board.say(first, "Carry on."))
        assert call("checkout_task", task=first)["yourLastRun"]["status"] == "cancelled"
        call("update_task", task=first, status="done", comment="Fixed.")
        assert (call("finish_run", summary="One down."), call("finish_run")) == ("Finished.", "No run was open.")

        call("checkout_task", task=second)
        call("comment", task=second, body="Half done.")

    assert runs_of(laptop) == ["cancelled", "succeeded", "succeeded"]


def test_a_signal_ends_the_run_and_the_task_says_so(live_world, live_server, laptop):
    task = live_world.task(laptop)
    with connect(live_server.url, laptop.key) as call:
        call("checkout_task", task=task["id"])
        (server,) = [child for child in alive(psutil.Process().children()) if "paperclip.mcp" in child.cmdline()]
        server.send_signal(signal.SIGINT)
        assert wait_until(lambda: runs_of(laptop) == ["failed"], 60)

    assert "MCP session was closed" in live_world.comments(task)[-1]["body"]


def test_a_run_is_kept_alive_until_the_session_is_idle(live_world, live_server, laptop, clock, monkeypatch):
    monkeypatch.setattr(sessions, "KEEP_ALIVE_SEC", 0.05)
    task, session = live_world.task(laptop), sessions.OwnRuns(live_server.url, laptop.key)
    try:
        session.write("POST", f"issues/{task['id']}/comments", {"body": "Looking."})
        lease = Run.objects.get().lease_expires_at
        clock.advance(600)
        assert wait_until(lambda: Run.objects.get().lease_expires_at > lease, 60)
        monkeypatch.setattr(sessions, "IDLE_LIMIT_SEC", 0)
        assert wait_until(lambda: runs_of(laptop) == ["succeeded"], 60)
    finally:
        session.close()


def test_the_command_starts_no_services_and_names_an_absent_server(tmp_path):
    url, data = f"http://127.0.0.1:{free_port()}", tmp_path / "data"
    with connect(url, "pcp_key", (PAPERCLIP, "mcp"), PAPERCLIP_DATA_DIR=str(data)) as call:
        assert f"did not answer at {url}" in call.refused("inbox")
    assert not data.exists()


def test_missing_settings_are_named():
    result = subprocess.run(MODULE, env=neutral_environment(), capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Set PAPERCLIP_API_URL" in result.stderr
