"""What agents are told of code: in the prompt, in heartbeat-context and through MCP."""

import json

import pytest

from paperclip.mcp.session import Refused
from paperclip.mcp.tools import Tools
from tests.adapters.standin import StandIn, succeeds
from tests.delivery.support import CHECK, reviewed_by, write
from tests.world import ok

pytestmark = pytest.mark.slow


class Calls:
    """The MCP server's session, on the test client."""

    def __init__(self, api):
        self.api = api

    def read(self, path, /, **query):
        return ok(self.api.client.get(f"/api/{path}", query))

    def write(self, method, path, body):
        reply = self.api.call(method.lower(), f"/{path}", body)
        if reply.status_code >= 400:
            raise Refused(reply.json()["code"], reply.json()["error"])
        return reply.json()


def test_a_reviewer_gets_the_diff_and_the_check_and_approves_what_it_read(team, world):
    team.set(checkCommand="echo 3 passed")
    task = team.finish(f"seq 20000 > app/lock && {write('app/small', 'one')}", executionPolicy=reviewed_by(world.cto))
    with world.run(world.cto) as run:
        tools = Tools(Calls(run))
        changes = json.loads(tools.get_task("acme-1"))["changes"]
        assert changes["check"] == {"status": "passed", "output": "3 passed\n"}
        assert changes["files"] == ["app/lock +20000 -0", "app/small +1 -0"]
        assert changes["diff"].startswith("--- /dev/null\n+++ b/app/small\n@@ -0,0 +1 @@\n+one\n(1 more changed")
        first = json.loads(tools.get_diff("ACME-1", "app/lock"))
        assert "+6000\n" in json.loads(tools.get_diff("ACME-1", "app/lock", first["nextOffset"]))["patch"]

        ok(world.board.move(task, "todo"))
        team.work(task, write("app/small", "two"))
        team.deliver()
        with pytest.raises(Refused, match="stale_review"):
            tools.update_task("ACME-1", "done", "Good.")
        assert "+two" in tools.get_task("ACME-1")
        assert json.loads(tools.update_task("ACME-1", "done", "Good."))["waitingOn"] == "system (landing)"


def test_a_task_is_told_what_its_blockers_said_and_where_their_code_is(team, world):
    blocker = team.finish(write("app/a"))
    task = team.task(world.frontend, blockedByIssueIds=[blocker["id"]])
    with world.run(world.frontend) as run:
        (related,) = ok(run.get(f"/issues/{task['id']}/heartbeat-context"))["issue"]["blockedBy"]
        (shown,) = json.loads(Tools(Calls(run)).get_task("ACME-2"))["blockedBy"]
    assert related["landedCommit"] == team.git("rev-parse main")
    assert [shown[key] for key in ("branch", "delivery", "closingComment")] == [
        "paperclip/ACME-1",
        "landed",
        "All tests pass.",
    ]


def test_the_prompt_names_the_check_and_the_protected_paths(team, world, tmp_path):
    team.set(protectedPaths=["tests"])
    team.task(ada := StandIn(world, tmp_path / "Ada", "claude_local", {}))
    ada.run(succeeds())
    (task,) = ada.starts[0].data["now"]
    assert (task["branch"], task["check"], task["protectedPaths"]) == ("paperclip/ACME-1", CHECK, ["tests"])
