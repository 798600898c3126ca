"""The settings, variables and sandbox that a CLI starts with. A run and “Test this agent” both use them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paperclip.adapters.clis.logins import Login
from paperclip.adapters.confinement import Confinement
from paperclip.lib.errors import Invalid
from paperclip.sandbox.access import Access, address_of
from paperclip.sandbox.commands import run_command
from paperclip.sandbox.process_tree import Command, GroupTree
from paperclip.sandbox.support import support

SCRIPT_SEC = 10
LINK = 'mkdir -p "$(dirname "$1")" && rm -rf "$1" && ln -s "$2" "$1"'


@dataclass(frozen=True)
class Setup:
    config: dict[str, Any]
    env: dict[str, str]
    box: Confinement
    files: Path  # the server writes here, and the agent only reads
    login: Login | None  # the user's login, if the CLI is to use it

    @property
    def scratch(self) -> Path:
        return self.box.scratch

    @property
    def is_sandboxed(self) -> bool:
        return support().tree is not GroupTree

    def file(self, name: str, content: str) -> str:
        """Write a file that is deleted when the run ends, and return its path. Never put a key in it."""
        path = self.files / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
        return str(path)

    def change_home(self, script: str, *arguments: Path | str, also: tuple[Path, ...] = ()) -> None:
        """Run a shell script in the agent's home. It is sandboxed, because the agent may have left links there."""
        words = ["/bin/sh", "-c", script, "sh", *map(str, arguments)]
        command = Command(words, self.box.home, {"PATH": self.box.env.get("PATH", "")}, Access((self.box.home, *also)))
        if not (result := run_command(command, timeout_sec=SCRIPT_SEC)).succeeded:
            raise Invalid("launch_failed", f"Could not prepare {self.box.home}. {result.problem or result.output}")

    def link_in_home(self, name: str, target: Path | str) -> None:
        self.change_home(LINK, name, target)

    def link_login(self) -> None:
        if self.login:
            self.link_in_home(self.login.path_in_home(), self.login.copy)


def servers_in(env: Mapping[str, str], *variables: str) -> Iterator[str]:
    """Yield the server of each of these variables that holds a URL."""
    for name in filter(env.get, variables):
        try:
            yield address_of(env[name])
        except ValueError:
            raise Invalid("not_configured", f"{name} is not a URL.") from None


def is_on(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() in ("1", "true", "yes", "on")
