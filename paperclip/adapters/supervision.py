"""Runs a command, and kills it and all that it started when the run ends, the lease is lost or the worker dies."""

import codecs
import contextlib
import dataclasses
import os
import selectors
import signal
import subprocess
import time
from pathlib import Path
from typing import IO

from agents.models import Run, RunStatus
from agents.outcome import LEASE_LOST, Outcome, failure
from paperclip.adapters.run_context import RunContext
from paperclip.lib.jobs import shutting_down
from paperclip.sandbox import bubblewrap
from paperclip.sandbox.mounts import Access
from paperclip.sandbox.process_tree import Command, GroupTree, NotStarted, ProcessTree, SandboxTree
from paperclip.sandbox.watchdog import NO_GROUP, Watchdog

POLL_SEC = 0.25
SHUTDOWN_GRACE_SEC = 3
READ_SIZE = 64 * 1024
# The watchdog kills a run this long after the last renewal of its lease. A worker that still works stops the run
# earlier by itself.
KILLED_AFTER_SEC = Run.LEASE.total_seconds() - 3

watchdog = Watchdog()


class Listener:
    """Receives a process's output, and may ask for the process to be stopped. This base class only logs the output."""

    def __init__(self, context: RunContext) -> None:
        self.context = context

    def write(self, stream: str, text: str) -> None:
        self.context.log.write(stream, text)

    def check(self) -> Outcome | None:
        return self.context.check()


class Output:
    """Passes a process's output on, decoding characters that span two reads."""

    def __init__(self, process: subprocess.Popen[bytes], listener: Listener) -> None:
        self.listener = listener
        self.pipes = selectors.PollSelector()
        for stream in ("stdout", "stderr"):
            decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
            self.pipes.register(getattr(process, stream), selectors.EVENT_READ, (stream, decoder))

    @property
    def is_open(self) -> bool:
        return bool(self.pipes.get_map())

    def copy(self, timeout: float) -> bool:
        """Pass the output that is ready to the listener. Return whether any pipe had data or was closed."""
        ready = self.pipes.select(timeout)
        for pipe, _ in ready:
            data, (stream, decoder) = os.read(pipe.fd, READ_SIZE), pipe.data
            self.listener.write(stream, decoder.decode(data, final=not data))
            if not data:
                self.pipes.unregister(pipe.fileobj)
        return bool(ready)

    def drain(self) -> None:
        deadline = time.monotonic() + 1
        while self.is_open and self.copy(0) and time.monotonic() < deadline:
            pass


class WatchdogLease:
    """Tells the watchdog of each lease renewal.

    The first message goes before the agent starts, so that a crash of the worker leaves no orphan process.
    """

    def __init__(self, context: RunContext) -> None:
        self.context, self.run_id = context, str(context.run.id)
        self.group, self.until = NO_GROUP, 0.0

    def extend(self, group: int) -> None:
        until = self.context.renewed + KILLED_AFTER_SEC
        if (group, until) != (self.group, self.until):
            self.group, self.until = group, until
            watchdog.allow(self.run_id, group, until)

    @property
    def has_run_out(self) -> bool:
        return time.monotonic() >= self.until


def run_process(
    context: RunContext,
    command: list[str],
    *,
    cwd: Path,
    env: dict[str, str],
    grace_sec: float,
    access: Access,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    listener: Listener | None = None,
) -> Outcome:
    if reason := bubblewrap.launch_refusal():
        return failure("sandbox_unavailable", reason)
    lease, kind = WatchdogLease(context), SandboxTree if bubblewrap.support().bwrap else GroupTree
    lease.extend(NO_GROUP)
    try:
        tree = kind(Command(lease.run_id, command, cwd, env, stdin, access))
        with contextlib.closing(tree):
            output = Output(tree.process, listener or Listener(context))
            stop = supervise(tree, output, lease, grace_sec)
            tree.kill()
            output.drain()
        returncode = tree.returncode()
    except NotStarted as error:
        return failure("launch_failed", f"Could not start it: {error}")
    finally:
        watchdog.release(lease.run_id)
    return outcome_of(returncode, LEASE_LOST if lease.has_run_out and returncode == -signal.SIGKILL else stop)


def supervise(tree: ProcessTree, output: Output, lease: WatchdogLease, grace_sec: float) -> Outcome | None:
    """Wait until the whole tree has ended or its grace period is over. Return why the command was stopped, or None."""
    stop, asked_at = None, None
    while True:
        lease.extend(tree.process.pid)
        if output.is_open:
            output.copy(POLL_SEC)
        else:
            tree.wait(POLL_SEC)
        if tree.is_gone():
            return stop
        has_ended, reason = tree.has_ended(), output.listener.check()
        stop = stop if has_ended else reason
        if asked_at is None and (reason or has_ended):
            asked_at = time.monotonic()
            tree.terminate()
        grace = min(grace_sec, SHUTDOWN_GRACE_SEC) if shutting_down.is_set() else grace_sec
        if reason is LEASE_LOST or (asked_at is not None and time.monotonic() - asked_at >= grace):
            return stop


def outcome_of(returncode: int, stop: Outcome | None) -> Outcome:
    if returncode < 0:
        name = next((known.name for known in signal.Signals if known == -returncode), str(-returncode))
        return dataclasses.replace(stop or failure("adapter_failed", f"It was killed by {name}."), signal=name)
    ended = (
        failure("adapter_failed", f"It exited with code {returncode}.") if returncode else Outcome(RunStatus.SUCCEEDED)
    )
    return dataclasses.replace(stop or ended, exit_code=returncode)
