"""Starting, restarting and stopping child processes."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from paperclip.stack import logs

PR_SET_PDEATHSIG = 1
FIRST_RETRY_SECONDS = 0.5
LAST_RETRY_SECONDS = 30
# A child that ran this long was healthy, so its restart delay goes back to the shortest.
STABLE_SECONDS = 30
STOP_SECONDS = 20
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def print_status(message: str, level: str = "INFO") -> None:
    """Report progress, leaving standard output to results."""
    # A closed terminal must not break off a shutdown.
    with suppress(OSError):
        print(logs.json_line(level, "paperclip", message) if logs.is_json() else message, file=sys.stderr, flush=True)


def wait_until(condition: Callable[[], object], seconds: float, pause: float = 0.02) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
    return True


def python_module(name: str, *arguments: str) -> list[str]:
    # -P keeps the working directory off sys.path, where a stray tasks.py would shadow our app.
    return [sys.executable, "-P", "-m", name, *arguments]


def exit_on_signals(code: int = 0) -> None:
    """Raise SystemExit on the first stop signal, and ignore later ones so that they do not interrupt the cleanup."""
    numbers = set(STOP_SIGNALS)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # as under nohup
        numbers.remove(signal.SIGHUP)

    def raise_exit(_number: int, _frame: FrameType | None) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise SystemExit(code)

    for number in numbers:
        signal.signal(number, raise_exit)


def spawn(command: Sequence[str], stop_signal: int = signal.SIGTERM, **options: Any) -> subprocess.Popen[str]:
    """Start a child that Ctrl-C does not reach and that, on Linux, gets `stop_signal` if we are killed."""
    parent = os.getpid()
    # Stop signals are blocked during the fork. Python discards exceptions that are raised in its fork hooks, so a
    # request to stop would be lost there.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)

    def follow_parent() -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, stop_signal)
        if os.getppid() != parent:
            os._exit(1)

    options.setdefault("stdin", subprocess.DEVNULL)
    with ExitStack() as on_failure:
        try:
            process = subprocess.Popen(command, start_new_session=True, preexec_fn=follow_parent, text=True, **options)
            on_failure.callback(kill_group, process)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        on_failure.pop_all()
    return process


def kill_group(process: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(command: Sequence[str], input_text: str = "", **options: Any) -> subprocess.CompletedProcess[str]:
    """Run a command to its end and capture its standard output. If we are interrupted, the command is killed."""
    with spawn(command, signal.SIGKILL, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as process:
        try:
            output, _ = process.communicate(input_text)
        finally:
            kill_group(process)
    return subprocess.CompletedProcess(command, process.returncode, output)


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


@dataclass
class Child:
    """A long-running process that is started again, with back-off, whenever it dies."""

    title: str
    command: Sequence[str]
    stop_signal: int = signal.SIGTERM
    options: dict[str, Any] = field(default_factory=dict)
    process: subprocess.Popen[str] | None = None
    starts_at: float = 0
    retry_seconds: float = FIRST_RETRY_SECONDS

    def start(self) -> None:
        self.starts_at = time.monotonic()
        self.process = spawn(self.command, self.stop_signal, **self.options)

    def exit_code(self) -> int | None:
        return self.process.poll() if self.process else None

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.process is None:
            if now >= self.starts_at:
                self.start()
        elif (code := self.exit_code()) is not None:
            self.stop()
            if now - self.starts_at >= STABLE_SECONDS:
                self.retry_seconds = FIRST_RETRY_SECONDS
            print_status(f"{self.title} {describe_exit(code)}; starting it again in {self.retry_seconds:g} s.", "ERROR")
            self.starts_at = now + self.retry_seconds
            self.retry_seconds = min(self.retry_seconds * 2, LAST_RETRY_SECONDS)

    def stop(self) -> None:
        if self.process is None:
            return
        self.process.send_signal(self.stop_signal)
        try:
            self.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            print_status(f"{self.title} did not stop within {STOP_SECONDS} s and was killed.", "ERROR")
        # Its own children are killed too, because an orphaned web worker would keep the port.
        kill_group(self.process)
        self.process = None
