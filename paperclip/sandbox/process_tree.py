"""A command and everything that it starts: in a sandbox, or else as a process group."""

import contextlib
import errno
import os
import re
import signal
import subprocess
import time
import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, ClassVar

import psutil

from paperclip.sandbox.access import Access
from paperclip.sandbox.layout import lay_out
from paperclip.sandbox.refusals import Refusals
from paperclip.sandbox.watchdog import signal_group, signal_run, stray_processes
from paperclip.stack.processes import wait_until

KILL_SEC = 2
RECHECK_SEC = 0.05
REPORT_SIZE = 4096
# The exit codes by which a shell says that it could not run a command.
EXEC_ERRORS = {126: errno.EACCES, 127: errno.ENOENT}


class NotStarted(Exception):
    pass


@dataclass(frozen=True)
class Command:
    words: list[str]
    cwd: Path
    env: dict[str, str]
    access: Access
    stdin: IO[bytes] | int = subprocess.DEVNULL
    stdout: IO[bytes] | int = subprocess.PIPE
    run_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    is_trusted: bool = False  # whether it may start where there is no sandbox


class ProcessTree(ABC):
    process: subprocess.Popen[bytes]  # the leader of a process group; killing that group ends the tree

    def __init__(self, command: Command) -> None:
        self.command, self.refusals = command, Refusals()
        with contextlib.ExitStack() as self.resources:
            try:
                self.process = self.start(stdin=command.stdin, stdout=command.stdout, stderr=subprocess.PIPE)
            except OSError as error:
                raise NotStarted(f"{error.strerror}: {error.filename or command.words[0]}") from error
            self.resources = self.resources.pop_all()

    @abstractmethod
    def start(self, **streams: Any) -> subprocess.Popen[bytes]: ...

    @abstractmethod
    def has_ended(self) -> bool:
        """Whether the command itself has ended, even if processes that it started are still alive."""

    @abstractmethod
    def is_gone(self) -> bool: ...

    @abstractmethod
    def terminate(self) -> None: ...

    @abstractmethod
    def kill(self) -> None: ...

    @abstractmethod
    def returncode(self) -> int:
        """Return the command's exit code, or minus the number of its signal. Call it once the tree is gone."""

    def wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)

    def close(self) -> None:
        with self.resources, self.process:
            self.kill()


class GroupTree(ProcessTree):
    """A tree with no sandbox. It misses a process that leaves the group and also removes PAPERCLIP_RUN_ID."""

    is_over = False

    def start(self, **streams: Any) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self.command.words, cwd=self.command.cwd, env=self.command.env, process_group=0, **streams
        )

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def has_members(self) -> bool:
        try:
            os.killpg(self.process.pid, 0)
        except OSError:
            return False
        # Zombies are members too, and in a container nobody may ever collect them.
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(pid) == self.process.pid and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    return True
        return False

    def is_gone(self) -> bool:
        self.is_over = self.has_ended() and not (
            self.has_members() or stray_processes(self.command.run_id, self.process.pid)
        )
        return self.is_over

    def wait(self, seconds: float) -> None:
        if self.process.returncode is None:
            super().wait(seconds)
        else:
            time.sleep(RECHECK_SEC)

    def terminate(self) -> None:
        signal_run(self.command.run_id, self.process.pid, signal.SIGTERM)

    def kill(self) -> None:
        deadline = time.monotonic() + KILL_SEC
        while not self.is_over and time.monotonic() < deadline:
            signal_run(self.command.run_id, self.process.pid, signal.SIGKILL)
            self.process.kill()
            self.wait(KILL_SEC)
            self.is_gone()

    def returncode(self) -> int:
        return self.process.returncode


class SandboxTree(ProcessTree):
    """A tree below a first process of ours, which reports how the command ended and outlives all that it started."""

    kill_signal: ClassVar[signal.Signals] = signal.SIGKILL  # what makes that process end all the others
    can_have_own_network: ClassVar[bool] = True
    init_report = b""  # what that process has reported so far

    @abstractmethod
    def start_sandbox(self, report: int, **streams: Any) -> subprocess.Popen[bytes]: ...

    def start(self, **streams: Any) -> subprocess.Popen[bytes]:
        command = self.command
        self.layout = lay_out(command.words[0], command.cwd, command.env, command.access)
        has_own_network = self.can_have_own_network and not command.access.has_host_network
        self.refusals = Refusals(self.layout, has_own_network=has_own_network)
        self.report, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self.resources.callback(os.close, self.report)
        try:
            process = self.start_sandbox(writer, **streams)
        finally:
            os.close(writer)
        self.resources.callback(self.has_ended)  # This reads the rest of the report.
        return process

    def exit_status(self) -> int | None:
        ending = re.search(rb"^ended (\d+)\n", self.init_report, re.MULTILINE)
        return int(ending[1]) if ending else None

    def has_ended(self) -> bool:
        with contextlib.suppress(BlockingIOError):
            self.init_report = (self.init_report + os.read(self.report, REPORT_SIZE))[:REPORT_SIZE]
        return self.exit_status() is not None

    def is_gone(self) -> bool:
        return self.process.poll() is not None

    def member_groups(self) -> set[int]:
        groups = set()
        for member in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(OSError):
                groups.add(os.getpgid(member.pid))
        return groups

    def terminate(self) -> None:
        # A signal that came before the command's process existed would be lost.
        wait_until(lambda: self.has_ended() or self.init_report or self.is_gone(), KILL_SEC)
        if self.has_ended():
            # The sandbox is usually about to end, and a short wait avoids a search of all processes.
            self.wait(RECHECK_SEC)
        if not self.is_gone():
            # A signal to a group also reaches a process that was started after the search.
            for group in self.member_groups():
                signal_group(group, signal.SIGTERM)

    def kill(self) -> None:
        if not self.is_gone():
            # The outer process then ends only after all the others have.
            for first in psutil.Process(self.process.pid).children():
                with contextlib.suppress(psutil.Error):
                    first.send_signal(self.kill_signal)
            self.wait(KILL_SEC)
            self.process.kill()

    def returncode(self) -> int:
        status, lines = self.exit_status(), self.init_report.splitlines()
        if b"started" not in lines and (self.process.returncode == 1 or status == 1):
            raise NotStarted("its sandbox could not be made. The log says why.")
        if status is None:
            return -signal.SIGKILL
        if b"unstarted" in lines:
            raise NotStarted(f"{os.strerror(EXEC_ERRORS.get(status, errno.ENOEXEC))}: {self.command.words[0]}")
        was_announced = len(lines) > 2
        return 128 - status if status > 128 and was_announced else status
