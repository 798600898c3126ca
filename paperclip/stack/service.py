"""An embedded server, which runs for as long as any command uses it.

Each user (`up`, `token`, a shell, pytest) holds a shared lock. The first starts an `embedded_server` process, which
runs the server until nobody holds that lock. So commands can start and stop in any order, and a killed command releases
its lock too.
"""

import math
import os
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

from paperclip.stack import locks, processes
from paperclip.stack.datadir import DataDir, socket_alias
from paperclip.stack.errors import StackError
from paperclip.stack.programs import Program

# Recovery after a power cut can take minutes.
START_SECONDS = 300
SERVER_RETRY_SECONDS = 5
# A server inherits none of the user's variables, such as PGPORT or the name of a missing locale.
SERVER_ENVIRONMENT = {"LC_ALL": "C", "PATH": "/usr/bin:/bin"}


class Service(ABC):
    name: ClassVar[str]
    program: ClassVar[Program]
    socket_name: ClassVar[str]
    stop_signal: ClassVar[int]

    def __init__(self, data: DataDir) -> None:
        self.data = data
        self.directory = data.path / self.name
        self.log = data.logs / f"{self.name}.log"
        self.users_lock = data.run / f"{self.name}-users.lock"
        # This file name must not change: a released version may still be running a server and holding this lock.
        self.server_lock = data.run / f"{self.name}-keeper.lock"
        self.embedded_server: subprocess.Popen[bytes] | None = None
        self.server_started = -math.inf
        self.log_position = self.log.stat().st_size if self.log.exists() else 0

    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def command(self) -> list[str]: ...

    @abstractmethod
    def initialise(self) -> None:
        """Make `directory` ready for the server. Only one process at a time calls this."""

    def password(self) -> str:
        """Most versions of Landlock cannot keep an agent from the socket, so the server asks for this."""
        return self.data.secret_key(f"{self.name}-password")

    def socket_path(self) -> Path:
        return socket_alias(self.directory) / self.socket_name

    def process_options(self) -> dict[str, Any]:
        # The socket is named relative to the working directory, so the length of the path does not matter.
        return {"cwd": self.directory, "env": SERVER_ENVIRONMENT}

    def is_ready(self) -> bool:
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(str(self.socket_path())) == 0

    @contextmanager
    def use(self) -> Iterator[BinaryIO]:
        """Keep the server running. A child that inherits the yielded lock keeps it running too."""
        self.program.install()
        try:
            with locks.take(self.users_lock, locks.SHARED) as lock:
                if not processes.wait_until(self._has_started, START_SECONDS):
                    raise StackError(f"{self.program.title} did not start in time; see {self.log}.")
                yield lock
        finally:
            processes.wait_until(self._is_stopped_or_in_use, processes.STOP_SECONDS + 5)
            if self.embedded_server and locks.is_free(self.server_lock, locks.EXCLUSIVE):
                self.embedded_server.wait()

    def watch(self) -> None:
        """Print what the `embedded_server` process has logged about restarts, and replace that process if it died."""
        with self.log.open("a+b") as log:
            log.seek(self.log_position)
            for line in log.read().decode(errors="replace").splitlines():
                if line.startswith(self.program.title):
                    processes.print_status(line, "ERROR")
            self.log_position = log.tell()
        if time.monotonic() - self.server_started > SERVER_RETRY_SECONDS and self._ensure_server():
            processes.print_status(f"{self.program.title} had stopped and was started again; see {self.log}.", "ERROR")

    def _ensure_server(self) -> bool:
        """Start the `embedded_server` process unless one is running. Return whether one was started."""
        if self.embedded_server and self.embedded_server.poll() is None:
            return False
        lock = locks.try_take(self.server_lock, locks.EXCLUSIVE)
        if lock is None:
            return False
        with lock, self.log.open("ab") as log:
            self.initialise()
            arguments = (self.name, str(self.data.path), str(lock.fileno()))
            self.server_started = time.monotonic()
            # The process may outlive this one, so it gets neither our terminal nor our pipes.
            self.embedded_server = subprocess.Popen(
                processes.python_module("paperclip.stack.embedded_server", *arguments),
                stdin=subprocess.DEVNULL,
                env=os.environ | {"PAPERCLIP_LOG_FORMAT": "text"},
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        return True

    def _has_started(self) -> bool:
        if self.embedded_server and self.embedded_server.poll():
            lines = self.log.read_text(encoding="utf-8", errors="replace").splitlines()
            raise StackError(f"{self.program.title} did not start ({self.cause(lines)}); see {self.log}.")
        self._ensure_server()
        return self.is_ready()

    def cause(self, log_lines: list[str]) -> str:
        return "".join(log_lines[-1:])

    def _is_stopped_or_in_use(self) -> bool:
        if locks.is_free(self.server_lock, locks.EXCLUSIVE):
            return True
        # Users hold the lock as shared, whereas an `embedded_server` process that is stopping holds it exclusively.
        is_locked = not locks.is_free(self.users_lock, locks.EXCLUSIVE)
        return is_locked and locks.is_free(self.users_lock, locks.SHARED)
