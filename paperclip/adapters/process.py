"""The `process` adapter: any command, run once per heartbeat."""

import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from rest_framework import serializers

from agents.rest.serializers import Wire, parse
from paperclip.adapters.base import Adapter
from paperclip.adapters.environment import Environment, run_environment
from paperclip.adapters.process_tree import run_process
from paperclip.heartbeats.outcome import Outcome, failure
from paperclip.heartbeats.watch import Watch

DEFAULT_TIMEOUT_SEC, DEFAULT_GRACE_SEC = 3600, 15


class ProcessConfig(Wire):
    command = serializers.CharField(required=False, allow_blank=True, max_length=4096)
    args = serializers.ListField(child=serializers.CharField(allow_blank=True, trim_whitespace=False), required=False)
    cwd = serializers.CharField(required=False, allow_blank=True, max_length=4096)
    env = Environment(required=False)
    timeout_sec = serializers.IntegerField(required=False, min_value=0, max_value=7 * 86400, help_text="0: an hour.")
    grace_sec = serializers.IntegerField(required=False, min_value=0, max_value=600)


def working_directory(watch: Watch, config: dict[str, Any]) -> Path:
    if config.get("cwd"):
        return Path(config["cwd"]).expanduser()
    own = settings.DATA_DIR / "workspaces" / str(watch.agent.id)
    own.mkdir(parents=True, exist_ok=True)
    return own


class ProcessAdapter(Adapter):
    label = "Process (any command)"
    Config = ProcessConfig

    def run(self, watch: Watch) -> Outcome:
        config = parse(self.Config, watch.agent.adapter_config)
        if not config.get("command"):
            return failure("not_configured", "The agent has no command. Set adapterConfig.command.")
        watch.timeout_sec = config.get("timeout_sec") or DEFAULT_TIMEOUT_SEC
        with tempfile.TemporaryDirectory(prefix="paperclip-run-", ignore_cleanup_errors=True) as scratch:
            return run_process(
                watch,
                [config["command"], *config.get("args", [])],
                cwd=working_directory(watch, config),
                env=run_environment(watch) | {"PAPERCLIP_SCRATCH_DIR": scratch},
                grace_sec=config.get("grace_sec", DEFAULT_GRACE_SEC),
            )
