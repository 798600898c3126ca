"""The sandbox of one agent: its directories, variables and access. Its runs and “Test this agent” share it."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings

from agents.models import Agent
from paperclip.lib.errors import Invalid
from paperclip.lib.findings import Finding
from paperclip.sandbox.access import Access, address_of
from paperclip.sandbox.environment import sandbox_environment
from paperclip.sandbox.scratch import scratch_directory
from paperclip.sandbox.toolchains import holds_home
from paperclip.workspaces.directories import agent_access, agent_directory
from paperclip.workspaces.git import identity_variables


@dataclass(frozen=True)
class Confinement:
    directory: Path  # where it works when its task has no workspace
    home: Path  # kept between runs; the agent can write here, so the server must not
    scratch: Path  # new and empty, and deleted afterwards
    env: dict[str, str]  # without the agent's own `env`, which comes after a project's
    access: Access


def home_of(agent: Agent) -> Path:
    return settings.DATA_DIR / "homes" / str(agent.id)


def setting_paths(config: Mapping[str, Any], key: str) -> tuple[Path, ...]:
    paths = tuple(Path(path).expanduser() for path in config.get(key, []))
    for path in paths:
        if not os.path.exists(path):
            raise Invalid("workspace_unavailable", f"{path}, in the agent's {key}, does not exist. Make it first.")
    return paths


@contextlib.contextmanager
def confine(agent: Agent) -> Iterator[Confinement]:
    config, directory, home = agent.adapter_config, agent_directory(agent), home_of(agent)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with scratch_directory() as scratch:
        access = Access(
            writable=(home, scratch),
            write_paths=setting_paths(config, "writePaths"),
            read_paths=setting_paths(config, "readPaths"),
            hosts=(address_of(settings.API_URL), *config.get("allowedDomains", [])),
            has_host_network=bool(config.get("networkAccess")),
        )
        env = sandbox_environment(home, scratch) | {"PAPERCLIP_SCRATCH_DIR": str(scratch)}
        env |= identity_variables(agent.name, f"{agent.url_key}@paperclip.invalid")
        yield Confinement(directory, home, scratch, env, access | agent_access(agent, directory))


def examine_paths(agent: Agent) -> Iterator[Finding]:
    for path in (agent_directory(agent), *setting_paths(agent.adapter_config, "writePaths")):
        if holds_home(os.path.realpath(path)):
            risk = "It can then change programs and settings that run outside the sandbox. Choose a smaller folder."
            yield Finding("wide_access", "warning", f"It may write all of {path}. {risk}")


def find_program(command: str, env: Mapping[str, str], cwd: Path) -> str | None:
    return shutil.which(str(cwd / command) if "/" in command else command, path=env.get("PATH"))
