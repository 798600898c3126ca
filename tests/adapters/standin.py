"""A shell script in a CLI's place, which prints what a test gives it. The real CLIs are tested in `real`."""

import json
from dataclasses import dataclass

from agents.models import Wake, WakeSource
from paperclip.adapters.run_log import log_entries
from paperclip.heartbeats.admission import Admitted, admit
from paperclip.heartbeats.runner import execute_run
from tests.world import ok

SCRIPT = """#!/bin/sh
here=$(dirname "$0")
number=$(ls "$here" | grep -c prompt)
# A client of the Agent Client Protocol keeps the input open.
if [ "$1" = --acp ]; then head -n 1; else cat; fi > "$here/prompt$number"
printf '%s\\n' "$PWD" "$@" > "$here/arguments$number"
. "$here/start$number"
"""
MODEL = "claude-sonnet-4-5"


def prints(*events, then="exit 0"):
    lines = "".join(json.dumps(event) + "\n" for event in events)
    return f"cat <<'END'\n{lines}END\n{then}\n"


def init(session="s1", key_source="ANTHROPIC_API_KEY", servers=()):
    details = {"session_id": session, "model": MODEL, "apiKeySource": key_source, "mcp_servers": servers}
    return {"type": "system", "subtype": "init", **details}


def says(text="Working."):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}


def request(input_tokens, model=MODEL):
    message = {"model": model, "usage": {"input_tokens": input_tokens}}
    return {"type": "stream_event", "event": {"type": "message_start", "message": message}}


def result(total_input=0, dollars=0, error=None, status=None, **details):
    used = {"inputTokens": total_input, "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0, "outputTokens": 0}
    ending = {"is_error": bool(error), "result": error, "api_error_status": status}
    return {"type": "result", **ending, "total_cost_usd": dollars, "modelUsage": {MODEL: used | details}}


def succeeds(session="s1", text="Working."):
    return prints(init(session), says(text), result())


def is_refused(status, message):
    return prints(init(), result(error=message, status=status), then="exit 1")


@dataclass
class Start:
    prompt: str
    cwd: str
    arguments: list

    def option(self, name):
        return self.arguments[self.arguments.index(name) + 1] if name in self.arguments else None

    @property
    def data(self):
        return json.loads(self.prompt.partition("<inbox>\n")[2].partition("\n</inbox>")[0])


class StandIn:
    def __init__(self, world, folder, adapter, config):
        self.world, self.folder = world, folder
        folder.mkdir()
        (command := folder / "cli").write_text(SCRIPT)
        command.chmod(0o755)
        config = {"command": str(command), **config, "writePaths": [str(folder), *config.get("writePaths", [])]}
        self.id = world.hire(folder.name, world.cto, adapter_type=adapter, adapter_config=config).id

    @property
    def agent(self):
        return self.world.company.agents.get(id=self.id)

    def configure(self, **config):
        ok(self.world.board.patch(f"/agents/{self.id}", adapterConfig=config))

    def admit(self):
        Wake.objects.create(agent_id=self.id, source=WakeSource.ON_DEMAND, reason="manual", is_manual=True)
        return admit(self.id)

    def run(self, *scripts, admitted=None):
        """One heartbeat, with a script for each time that the CLI is started. Returns the run as the API has it."""
        for file in self.folder.glob("*[0-9]"):
            file.unlink()
        for number, script in enumerate(scripts):
            (self.folder / f"start{number}").write_text(script)
        admitted = admitted or self.admit()
        assert isinstance(admitted, Admitted), admitted
        execute_run(admitted)
        log = "".join(entry["chunk"] for entry in log_entries(admitted.run))
        return ok(self.world.board.get(f"/heartbeat-runs/{admitted.run.id}")) | {"log": log}

    @property
    def starts(self):
        found = []
        for prompt in sorted(self.folder.glob("prompt*")):
            cwd, *arguments = (self.folder / prompt.name.replace("prompt", "arguments")).read_text().splitlines()
            found.append(Start(prompt.read_text(), cwd, arguments))
        return found
