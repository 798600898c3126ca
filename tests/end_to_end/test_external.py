"""Agents that bring their own schedule, and the examples in docs/agents.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.world import ok, refused

CLONE = Path(__file__).resolve().parents[2]
MANUAL = CLONE / "docs" / "agents.md"

needs_tools = pytest.mark.skipif(
    not all(map(shutil.which, ["bash", "curl", "jq"])), reason="The examples need bash, curl and jq."
)


def hire_external(company, **body):
    agent = company.hire({}, adapterType="external", **body)
    return agent, company.post(f"/agents/{agent['id']}/keys")["token"]


def run_example(heading, **environment):
    """Run the first bash block under that heading, as it is printed."""
    script = re.search(rf"(?ms)^#+ {heading}$.*?^```bash\n(.*?)^```", MANUAL.read_text(encoding="utf-8"))[1]
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-c", script], env=environment, cwd=CLONE, capture_output=True, text=True, timeout=60
    )


def test_an_external_agent_opens_and_finishes_its_own_runs(paperclip, company):
    agent, key = hire_external(company)
    with httpx.Client(
        base_url=f"{paperclip.url}/api", headers={"Authorization": f"Bearer {key}"}, trust_env=False
    ) as me:
        assert refused(me.post("/agents/me/heartbeats")) == (409, "empty_inbox")
        task = f"/issues/{company.task(agent)['id']}"
        assert refused(me.post(f"{task}/checkout")) == (401, "run_required")

        first = ok(me.post("/agents/me/heartbeats"), 201)
        assert [item["action"] for item in first["inbox"]] == ["start"]
        assert refused(me.post("/agents/me/heartbeats")) == (409, "already_running")
        me.headers["X-Paperclip-Run-Id"] = first["id"]
        ok(me.post(f"{task}/checkout"))
        assert refused(me.post(f"/heartbeat-runs/{first['id']}/finish")) == (422, "comment_required")
        ok(me.post(f"{task}/comments", json={"body": "Half way."}))
        ok(me.post(f"/heartbeat-runs/{first['id']}/finish", json={"summary": "Did half."}))
        assert refused(me.patch(task, json={"status": "done", "comment": "Too late."})) == (409, "run_ended")

        second = ok(me.post("/agents/me/heartbeats"), 201)
        assert [item["action"] for item in second["inbox"]] == ["continue"]
        me.headers["X-Paperclip-Run-Id"] = second["id"]
        ok(me.post(f"{task}/checkout"))
        assert ok(me.patch(task, json={"status": "done", "comment": "All of it."}))["status"] == "done"
        ok(me.post(f"/heartbeat-runs/{second['id']}/finish"))

    assert [(run["id"], run["status"]) for run in company.runs()] == [
        (run["id"], "succeeded") for run in (first, second)
    ]
    assert company.output(first) == "Did half."


def test_a_body_sent_in_chunks_is_read_up_to_a_limit(paperclip, company):
    task = company.task()

    def patch(*chunks):
        with paperclip.client() as board:  # a refusal may close its connection
            return board.patch(f"/api/issues/{task['id']}", content=iter(chunks))

    assert ok(patch(b'{"title": ', b'"In two chunks"}'))["title"] == "In two chunks"
    assert refused(patch(b'{"title": "Too long"}', b" " * 2 * 2**20)) == (413, "body_too_large")


@needs_tools
def test_the_manuals_bash_agent_handles_every_kind_of_item(paperclip, company):
    agent, key = hire_external(company)
    report = company.hire(name="Report", reportsTo=agent["id"])
    own, mention = company.task(agent), company.task()
    company.post(f"/issues/{mention['id']}/comments", body="@agent, what do you think?")
    stuck = company.task(report, status="backlog")
    company.post(f"/agents/{report['id']}/pause")
    company.patch(f"/issues/{stuck['id']}", status="todo")
    company.patch(f"/issues/{stuck['id']}", status="blocked", comment="There is no password.")
    company.post(f"/agents/{report['id']}/resume")
    reviewed = company.task(report, executionPolicy={"stages": [{"type": "review"}]})
    company.wait_for_status(reviewed, "in_review")

    first, second = (run_example("In bash", PAPERCLIP_API_URL=paperclip.url, PAPERCLIP_API_KEY=key) for _ in range(2))

    assert (first.returncode, first.stderr) == (0, "")
    assert [company.read(task)["status"] for task in (own, reviewed)] == ["done", "done"]
    assert company.read(stuck)["waitingOn"]["type"] == "board"
    assert company.comments(mention)[-1]["authorAgentId"] == agent["id"]
    assert (second.returncode, second.stderr) == (0, "")
    assert [run["status"] for run in company.runs() if run["agentId"] == agent["id"]] == ["succeeded"]


@needs_tools
def test_the_manuals_bash_agent_fails_on_a_wrong_key(paperclip):
    result = run_example("In bash", PAPERCLIP_API_URL=paperclip.url, PAPERCLIP_API_KEY="wrong")

    assert (result.returncode, "invalid_token" in result.stderr) == (1, True)


@needs_tools
def test_the_manuals_first_agent_gets_its_task_done(paperclip, company):
    result = run_example("A first agent", URL=paperclip.url, TOKEN=paperclip.token, COMPANY=company.id)

    assert result.returncode == 0, result.stderr
    [task] = company.get("{C}/issues")
    company.wait_for_status(task, "done")
