"""Lends the user's own CLI login to agents.

An agent's copy lacks any refresh token that works only once, because the user's terminal needs that token too.
When the login is about to expire, the CLI itself renews it, with its own locks, in a sandbox that no agent shares.
"""

import contextlib
import fcntl
import json
import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from django.conf import settings

from paperclip.lib.errors import Refusal
from paperclip.lib.text import digest
from paperclip.sandbox.access import Access
from paperclip.sandbox.commands import POLL_SEC, run_command
from paperclip.sandbox.environment import CERTIFICATE_VARIABLES, sandbox_environment
from paperclip.sandbox.hidden import is_hidden
from paperclip.sandbox.links import UnsafePath, agent_area, open_file, resolve
from paperclip.sandbox.paths import is_within
from paperclip.sandbox.process_tree import Command
from paperclip.sandbox.scratch import scratch_directory

logger = logging.getLogger(__name__)

# Claude Code and Codex renew a token only in its last five minutes.
RENEW_BEFORE_SEC = 280
RENEWAL_SEC, RETRY_SEC = 60, 30
MAX_SIZE = 2**20
NETWORK_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", *CERTIFICATE_VARIABLES)
UNREADABLE = (OSError, UnsafePath, ValueError, LookupError, TypeError, AttributeError)

Stored = dict[str, Any]


class Login:
    """A subclass says how one CLI stores its login."""

    variable: ClassVar[str]  # names a folder to use in place of `default_folder`
    default_folder: ClassVar[str]  # in the home
    file_name: ClassVar[str]  # in that folder
    renewal_hosts: tuple[str, ...] = ()

    def __init__(self, env: Mapping[str, str], *scope: str) -> None:
        """`env` is the agent's own variables, over those of the server. `scope` says which part agents get."""
        self.env, self.scope = env, scope
        named = Path(env.get(self.variable) or Path(env.get("HOME", "~"), self.default_folder), self.file_name)
        self.folder = Path(resolve(named.expanduser().parent)[0])
        if is_hidden(str(self.folder)):
            raise UnsafePath(f"{self.folder} is hidden from agents, so the login in it is not used.")
        self.source = self.folder / named.name
        self.copy = settings.DATA_DIR / "logins" / digest(str(self.source), scope)[:32] / named.name

    @classmethod
    def path_in_home(cls) -> str:
        return os.path.join(cls.default_folder, cls.file_name)

    def for_agents(self, stored: Stored) -> Stored:
        raise NotImplementedError

    def expires_at(self, stored: Stored) -> float | None:
        """Return None if Paperclip need not renew it."""
        return None

    def renewal(self, stored: Stored) -> tuple[list[str], dict[str, str]]:
        """Return the arguments and variables with which the CLI renews the login and spends no tokens."""
        raise NotImplementedError

    def read(self) -> Stored:
        with open_file(self.source) as file:
            return dict(json.loads(file.read(MAX_SIZE)))

    def is_due(self) -> bool:
        with contextlib.suppress(*UNREADABLE):
            return (expiry := self.expires_at(self.read())) is not None and expiry - time.time() < RENEW_BEFORE_SEC
        return False

    def update_copy(self) -> None:
        """A file that cannot be read may be half written, so the copy stays until the user signs out."""
        if not os.path.exists(self.source):
            self.copy.unlink(missing_ok=True)
        with contextlib.suppress(*UNREADABLE):
            text = json.dumps(self.for_agents(self.read()))
            if not self.copy.exists() or self.copy.read_text(encoding="utf-8") != text:
                (draft := self.copy.with_name(uuid.uuid4().hex)).touch(mode=0o600)
                draft.write_text(text, encoding="utf-8")
                draft.replace(self.copy)

    def is_safe_to_run(self, path: str) -> bool:
        """What an agent may have written must not get the user's CLI folder, unless it has that already."""
        with contextlib.suppress(UnsafePath):
            return not (area := agent_area(resolve(path)[0])) or is_within(str(self.folder), [area])
        return False

    def renew(self, program: str) -> str:
        """Return why that failed, or "" if it worked."""
        if not self.is_safe_to_run(program):
            return f"Agents can change {program}, so it is not run on the login."
        with open(self.copy.parent.with_name(digest(str(self.source))[:32] + ".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.is_due():
                return ""
            with scratch_directory() as home:
                command = self.renewal_command(program, home)
                # The old token may end before the command does, so the copy is kept up to date meanwhile.
                # That returns nothing, so not even the worker's shutdown cuts the renewal off.
                result = run_command(command, timeout_sec=RENEWAL_SEC, is_unwanted=self.update_copy)
        return (result.problem or f"{program} did not get a new token.") if self.is_due() else ""

    def renewal_command(self, program: str, home: Path) -> Command:
        arguments, variables = self.renewal(self.read())
        network = {name: value for name, value in self.env.items() if name.upper() in NETWORK_VARIABLES}
        path = os.pathsep.join(filter(self.is_safe_to_run, self.env.get("PATH", os.defpath).split(os.pathsep)))
        env = sandbox_environment(home, home) | network | variables | {"PATH": path}
        access = Access(writable=(home,), write_paths=(self.folder,), hosts=self.renewal_hosts)
        return Command([program, *arguments], home, env, access)


class LoginKeeper(threading.Thread):
    """Keeps the copy valid while a run lasts. It may outlive the run, because a renewal that is cut off is lost."""

    def __init__(self, login: Login, program: str) -> None:
        super().__init__(name="login")
        self.login, self.program = login, program
        self.is_ready, self.is_released = threading.Event(), threading.Event()
        self.problem = ""

    def run(self) -> None:
        next_renewal = 0.0
        while not self.is_released.is_set():
            if time.monotonic() >= next_renewal and self.login.is_due():
                self.renew()
                next_renewal = time.monotonic() + RETRY_SEC
            self.login.update_copy()
            self.is_ready.set()
            self.is_released.wait(POLL_SEC)

    def renew(self) -> None:
        try:
            reason = self.login.renew(self.program)
        except (Refusal, *UNREADABLE) as error:
            reason = str(error)
        if reason:
            self.problem = f"The login in {self.login.folder} could not be renewed. {reason}"
            logger.warning("%s", self.problem)


@contextlib.contextmanager
def lent(login: Login | None, program: str, must_stop: Callable[[], object]) -> Iterator[str]:
    """Yield once the copy is ready, with the reason why the login could not be renewed or with ""."""
    if login is None:
        yield ""
        return
    login.copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    (keeper := LoginKeeper(login, program)).start()
    try:
        while not keeper.is_ready.wait(POLL_SEC) and keeper.is_alive() and not must_stop():
            pass
        yield keeper.problem
    finally:
        keeper.is_released.set()
