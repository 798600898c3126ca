"""A process beside each worker, which kills the agents whose leases the worker no longer renews.

A worker that is frozen or dead cannot stop its agents. This file is also the watchdog's program, and so imports
only the standard library. Each line of its input is a run's id, its process group and its deadline.
"""

import atexit
import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
import time

POLL_SEC = 0.25
NO_GROUP, RELEASED = 0, 0.0


def signal_group(group: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def stray_processes(run_id: str, group: int) -> dict[int, int]:
    """Map each process outside the group that has the run's id in its environment to its own group. Linux only."""
    mark, found = f"PAPERCLIP_RUN_ID={run_id}".encode(), {}
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else [])):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb", buffering=0) as environment:
            if mark in environment.read().split(b"\0") and (leader := os.getpgid(pid)) != group:
                found[pid] = leader
    return found


def signal_run(run_id: str, group: int, number: signal.Signals) -> None:
    if group != NO_GROUP:
        signal_group(group, number)
    found = stray_processes(run_id, group)
    # A stray process's group is signalled all at once: a shell that saw its child die first would skip its cleanup.
    for target in {-leader if leader in found else pid for pid, leader in found.items()}:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(target, number)


class Watchdog:
    """Starts the watchdog process and sends it the worker's messages.

    Each message has all the state of one run, so a restarted watchdog learns of every run at its next renewal.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)

    def allow(self, run_id: str, group: int, until: float) -> None:
        """Let the run live until `until`, a time on the monotonic clock, which all processes share."""
        line = f"{run_id} {group} {until}\n".encode()
        with self.lock:
            try:
                os.write(self.pipe(), line)
            except (BrokenPipeError, BlockingIOError):
                self.stop(kill=True)
                os.write(self.pipe(), line)

    def release(self, run_id: str) -> None:
        self.allow(run_id, NO_GROUP, RELEASED)

    def pipe(self) -> int:
        # The watchdog has its own session, so that a signal to the worker's process group does not stop it.
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-I", "-S", __file__], stdin=subprocess.PIPE, cwd="/", env={}, start_new_session=True
        )
        assert self.process.stdin is not None
        os.set_blocking(self.process.stdin.fileno(), False)
        return self.process.stdin.fileno()

    def stop(self, *, kill: bool = False) -> None:
        if self.process:
            if kill:
                self.process.kill()
            self.process.communicate()
            self.process = None


def main() -> None:
    runs: dict[str, tuple[int, float]] = {}
    unread, is_orphaned = b"", False
    while not is_orphaned:
        if select.select([sys.stdin], [], [], POLL_SEC if runs else None)[0]:
            data = os.read(sys.stdin.fileno(), 2**16)
            *lines, unread = (unread + data).split(b"\n")
            runs |= {
                run_id: (int(group), float(until)) for run_id, group, until in map(str.split, map(bytes.decode, lines))
            }
            is_orphaned = not data
        for run_id, (group, until) in list(runs.items()):
            if is_orphaned or until <= time.monotonic():
                del runs[run_id]
                if until != RELEASED:
                    signal_run(run_id, group, signal.SIGKILL)


if __name__ == "__main__":
    # A service manager signals all processes at once, and the watchdog must be the last to exit.
    for request in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(request, signal.SIG_IGN)
    main()
