"""A company on a running Paperclip, driven over HTTP as its Board would."""

import json
import sys
import textwrap
from contextlib import contextmanager
from datetime import datetime

from paperclip.demo import agent as example_agent
from paperclip.stack.processes import wait_until
from tests.world import BRIEF, ok

# Without site-packages, which shows that the standard library is enough.
EXAMPLE = {"command": sys.executable, "args": ["-I", "-S", example_agent.__file__]}
PRELUDE = """
import os, sys, time
from paperclip.demo.agent import Agent, call, comment, finish

def take_task():
    task = call("GET", "/agents/me/inbox-lite")[0]
    return call("POST", f"/issues/{task['id']}/checkout")
"""


def python(body, **config):
    """The `adapterConfig` of an agent that runs `body`."""
    return {"command": sys.executable, "args": ["-uc", PRELUDE + textwrap.dedent(body)], **config}


def eventually(read, holds=bool, seconds=60):
    """The first reading that holds. The limit only bounds a failure."""
    readings = []
    assert wait_until(lambda: readings.append(read()) or holds(readings[-1]), seconds, pause=0.1), readings[-1]
    return readings[-1]


def moment(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


class Company:
    def __init__(self, client, row, workspace=None):
        self.client, self.id, self.workspace = client, row["id"], workspace

    def call(self, method, path, body=None):
        return ok(self.client.request(method, "/api" + path.replace("{C}", f"/companies/{self.id}"), json=body))

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, **body):
        return self.call("POST", path, body)

    def patch(self, path, **body):
        return self.call("PATCH", path, body)

    def hire(self, config=EXAMPLE, *, name="Agent", heartbeat=None, **body):
        """It has no timer unless given one, so only the wake under test can start it."""
        config, runtime = {"cwd": str(self.workspace), **config}, {"heartbeat": heartbeat or {"enabled": False}}
        return self.post("{C}/agents", name=name, adapterConfig=config, runtimeConfig=runtime, **body)

    def task(self, agent=None, **body):
        return self.post("{C}/issues", title="Fix it", description=BRIEF, assigneeAgentId=agent and agent["id"], **body)

    def read(self, task):
        return self.get(f"/issues/{task['id']}")

    def comments(self, task):
        return self.get(f"/issues/{task['id']}/comments?order=asc")

    def history(self, task):
        return self.get(f"/issues/{task['id']}/activity")[::-1]

    def moves(self, task):
        return [entry for entry in self.history(task) if entry["fromStatus"]]

    def runs(self):
        """Oldest first."""
        return self.get("{C}/heartbeat-runs")[::-1]

    def log(self, run, stream="stdout", slice_bytes=65536):
        content, offset = "", 0
        while offset is not None:
            part = self.get(f"/heartbeat-runs/{run['id']}/log?offset={offset}&limitBytes={slice_bytes}")
            content, offset = content + part["content"], part["nextOffset"]
        return [entry["chunk"] for entry in map(json.loads, content.splitlines()) if entry["stream"] == stream]

    def output(self, run, stream="stdout"):
        return "".join(self.log(run, stream))

    def wait_for_status(self, task, status):
        return eventually(lambda: self.read(task), lambda now: now["status"] == status)

    def wait_for_runs(self, count):
        """The first `count` runs, once they have ended and their processes are gone."""
        runs = eventually(self.runs, lambda runs: len(runs) >= count and not runs[count - 1]["leaseExpiresAt"])
        return runs[:count]

    def run_once(self, config):
        """The first run of a new agent on a new task, and the task."""
        task = self.task(self.hire(config))
        return self.wait_for_runs(1)[0], task


@contextmanager
def founded(paperclip, workspace):
    with paperclip.client() as client:
        company = Company(client, ok(client.post("/api/companies", json={"name": "Test"})), workspace)
        try:
            yield company
        finally:
            for agent in company.get("{C}/agents"):
                company.post(f"/agents/{agent['id']}/pause")
