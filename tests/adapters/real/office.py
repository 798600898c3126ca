"""Agents that run the real CLIs, hired through the API of a real Paperclip."""

import contextlib
import json
import uuid
from dataclasses import dataclass

from paperclip.stack.processes import wait_until
from tests.adapters.real.model import Model


@dataclass
class Cli:
    adapter: str
    model: str
    key_variable: str
    path: str  # of the base URL
    sessions: str  # the files that hold its conversations


CLIS = {
    "claude": Cli("claude_local", "claude-sonnet-4-5", "ANTHROPIC_API_KEY", "", ".claude/projects/*/*.jsonl"),
    "codex": Cli("codex_local", "gpt-5", "OPENAI_API_KEY", "/v1", ".codex/sessions/**/*.jsonl"),
    "gemini": Cli("gemini_local", "gemini-2.5-pro", "GEMINI_API_KEY", "", ".gemini/**/chats/*"),
    "opencode": Cli("opencode_local", "openai/gpt-5", "OPENAI_API_KEY", "/v1", ".local/share/opencode/*.db*"),
}


class Office:
    """A company with one agent, which only the Board's word wakes."""

    def __init__(self, board, cli, model):
        self.board, self.cli, self.model = board, cli, model
        self.company = f"/companies/{self.call('POST', '/companies', name=f'Acme {uuid.uuid4().hex}')['id']}"
        config = {"model": cli.model, "baseUrl": model.url + cli.path, "env": {cli.key_variable: model.key}}
        self.agent = self.call(
            "POST",
            f"{self.company}/agents",
            name="Ada",
            instructions="Prefer small changes.",
            adapterType=cli.adapter,
            adapterConfig=config | {"timeoutSec": 300},
            runtimeConfig={"heartbeat": {"enabled": False, "wakeOnDemand": False}},
        )
        self.path = f"/agents/{self.agent['id']}"

    def call(self, method, path, **body):
        reply = self.board.request(method, f"/api{path}", json=body or None, timeout=150)
        assert reply.is_success, reply.text
        return reply.json()

    def configure(self, **config):
        self.call("PATCH", self.path, adapterConfig=config)

    def assign(self, title="Write the greeting", **body):
        task = self.call("POST", f"{self.company}/issues", title=title, assigneeAgentId=self.agent["id"], **body)
        return task["identifier"]

    def start(self, *steps):
        self.model.play(*steps)
        return self.call("POST", f"{self.path}/wakeup")["id"]

    def has_ended(self, run_id):
        return self.call("GET", f"/heartbeat-runs/{run_id}")["leaseExpiresAt"] is None

    def wait_for(self, file, run_id):
        wait_until(lambda: file.exists() or self.has_ended(run_id), 330, pause=0.3)
        assert file.exists(), self.ended(run_id)["status"]

    def ended(self, run_id):
        path = f"/heartbeat-runs/{run_id}"
        assert wait_until(lambda: self.has_ended(run_id), 330, pause=0.3)
        entries = self.call("GET", f"{path}/log")["content"].splitlines()
        run = self.call("GET", path) | {"log": "".join(json.loads(entry)["chunk"] for entry in entries)}
        print(run["log"], run["error"], run["refusals"])
        return run

    def run(self, *steps):
        return self.ended(self.start(*steps))

    def diagnose(self):
        return {check["code"]: check for check in self.call("POST", f"{self.path}/test")["checks"]}


@contextlib.contextmanager
def hired(paperclip, name, model=None):
    with paperclip.client() as board, contextlib.nullcontext(model) if model else Model() as model:
        office = Office(board, CLIS[name], model)
        yield office
        office.call("POST", f"{office.path}/terminate")


@contextlib.contextmanager
def all_hired(paperclip, names, model=None):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(hired(paperclip, name, model)) for name in names]
