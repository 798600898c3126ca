"""Starts real commands as one agent, without a database."""

import os
import time
import uuid
from types import SimpleNamespace

import pytest

from agents.models import Wake, WakeSource
from agents.outcome import SHUTDOWN
from paperclip.adapters.confinement import confine, home_of
from paperclip.adapters.run_log import log_entries
from paperclip.adapters.supervision import run_process
from paperclip.heartbeats.admission import admit
from paperclip.heartbeats.runner import execute_run
from paperclip.sandbox.access import Access
from paperclip.sandbox.process_tree import Command
from paperclip.workspaces.directories import agent_directory
from tests.sandbox.decoys import plant
from tests.world import ok

confined = pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"], indirect=True)
in_bubblewrap = pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
in_landlock = pytest.mark.parametrize("sandbox", ["landlock"], indirect=True)


class Launcher:
    """Stands in for a RunContext. `config` is the agent's `adapterConfig`."""

    def __init__(self):
        self.config = {}
        self.agent = SimpleNamespace(id="ada", name="Ada", url_key="ada", adapter_config=self.config)
        self.run, self.log, self.check = SimpleNamespace(id=uuid.uuid4()), self, lambda: None
        self.directory, self.home = agent_directory(self.agent), home_of(self.agent)

    def write(self, stream, text):
        self.output += text

    def add_refusals(self, refusals):
        self.refusals = [(one["setting"], one["value"]) for one in refusals]

    def start(self, *words, grace_sec=10, access=None, **env):
        self.renewed, self.output = time.monotonic(), ""
        with confine(self.agent) as box:
            env = box.env | {"PATH": os.defpath, "PAPERCLIP_RUN_ID": str(self.run.id)} | env
            command = Command(list(map(str, words)), box.directory, env, box.access | (access or Access()))
            return run_process(self, command, grace_sec=grace_sec)

    def shell(self, script, **options):
        return self.start("sh", "-c", script, **options)

    def can(self, *words, **options):
        ended = self.start(*words, **options)
        assert ended.exit_code is not None, (ended, self.output)
        return ended.exit_code == 0

    def stop_when_ready(self):
        self.check = lambda: SHUTDOWN if (self.directory / "ready").exists() else None


def program(path, script, interpreter="/bin/sh"):
    plant(path, f"#!{interpreter}\n{script}\n").chmod(0o755)
    return path


def hire_script(world, script, **config):
    config = {"command": "sh", "args": ["-c", script], **config}
    return world.hire("Ada", world.cto, adapter_type="process", adapter_config=config)


def run_once(world, agent):
    """One heartbeat. Returns the run as the API has it, with its log."""
    Wake.objects.create(agent=agent, source=WakeSource.ON_DEMAND, reason="manual", is_manual=True)
    execute_run(admitted := admit(agent.id))
    log = "".join(entry["chunk"] for entry in log_entries(admitted.run))
    return ok(world.board.get(f"/heartbeat-runs/{admitted.run.id}")) | {"log": log}
