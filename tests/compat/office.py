"""A company on a running Paperclip, and the Node Paperclip's clients pointed at it."""

import json
import subprocess
from contextlib import contextmanager

import httpx
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.compat import install
from tests.world import ok


class Office:
    """Ada reports to Lead, and has one task. Both are external, so nothing runs unless a test starts it."""

    def __init__(self, server, board, home):
        self.server, self.board, self.home = server, board, home
        self.lead = board.post("{C}/agents", name="Lead", role="ceo", adapterType="external")
        self.ada = board.post("{C}/agents", name="Ada", reportsTo=self.lead["id"], adapterType="external")
        self.goal = board.post("{C}/goals", title="Launch")
        self.project = board.post("{C}/projects", name="Web site")
        self.task = board.task(self.ada, goalId=self.goal["id"], projectId=self.project["id"])
        self.ref = self.task["identifier"]

    def key_for(self, agent):
        return self.board.post(f"/agents/{agent['id']}/keys")["token"]

    def as_board(self):
        return self.environment(self.server.token)

    def as_ada(self):
        """With her key, in a new run."""
        key = self.key_for(self.ada)
        opening = f"{self.server.url}/api/agents/me/heartbeats"
        self.run = ok(httpx.post(opening, headers={"Authorization": f"Bearer {key}"}, trust_env=False))
        return self.environment(key) | {"PAPERCLIP_AGENT_ID": self.ada["id"], "PAPERCLIP_RUN_ID": self.run["id"]}

    def environment(self, key):
        return install.environment(self.home) | {
            "PAPERCLIP_API_URL": self.server.url,
            "PAPERCLIP_API_KEY": key,
            "PAPERCLIP_COMPANY_ID": self.board.id,
        }

    def state(self, *fields, task=None):
        task = self.board.read(task or self.task)
        return tuple(task[field] for field in fields)

    def approval(self, title="Buy the domain"):
        body = {"type": "request_board_approval", "payload": {"title": title}, "requestedByAgentId": self.ada["id"]}
        return self.board.post("{C}/approvals", **body)


def ids(rows):
    return [row["id"] for row in rows]


class Cli:
    """`paperclipai`. Keyword arguments become options."""

    def __init__(self, environment):
        self.environment = environment

    def run(self, command, *arguments, **options):
        flags = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", str(value))]
        return subprocess.run(
            [install.program("paperclipai"), *command.split(), *arguments, *flags],
            env=self.environment,
            cwd=self.environment["HOME"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )

    def text(self, command, *arguments, **options):
        ended = self.run(command, *arguments, **options)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    def __call__(self, command, *arguments, **options):
        return json.loads(self.text(command, *arguments, "--json", **options))

    def refused(self, command, *arguments, **options):
        ended = self.run(command, *arguments, **options)
        assert ended.returncode == 1, ended.stdout + ended.stderr
        return ended.stderr


class Tools:
    """The MCP server's tools, named without their prefix. It reports a failure as ordinary text with `error`."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def names(self):
        return {tool.name.removeprefix("paperclip") for tool in self.portal.call(self.client.list_tools).tools}

    def reply(self, name, arguments):
        result = self.portal.call(self.client.call_tool, f"paperclip{name}", arguments)
        assert not result.is_error, result.content
        return json.loads(result.content[0].text)

    def __call__(self, name, /, **arguments):
        reply = self.reply(name, arguments)
        assert not (isinstance(reply, dict) and "error" in reply), reply
        return reply

    def refused(self, name, /, **arguments):
        reply = self.reply(name, arguments)
        return reply["status"], reply["body"]["code"]


@contextmanager
def connect(environment):
    command = str(install.program("paperclip-mcp-server"))
    server = StdioServerParameters(command=command, env=environment, cwd=environment["HOME"])
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Tools(portal, client)
