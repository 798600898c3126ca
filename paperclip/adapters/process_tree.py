"""Runs a command so that it, and everything that it starts, dies with its run or with the worker."""

import codecs
import contextlib
import dataclasses
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from agents.models import RunStatus
from paperclip.heartbeats.outcome import LEASE_LOST, Outcome, failure
from paperclip.heartbeats.watch import Watch, shutting_down

POLL_SEC = 0.25
SHUTDOWN_GRACE_SEC = 3
READ_SIZE = 64 * 1024

# Leads the process group and waits for its input to close, which the worker's death also does. It then
# kills whatever carries the run's id, for processes that left the group (Linux), and the group itself.
REAPER = """
trap '' TERM INT HUP
read _
for file in $(grep -lsxzF "PAPERCLIP_RUN_ID=$1" /proc/[0-9]*/environ); do
    pid=${file#/proc/}
    kill -9 "${pid%/environ}"
done
kill -9 0
"""


@contextlib.contextmanager
def process_group(run_id: object) -> Iterator[int]:
    """It exists before the agent does, so there is no moment at which a crash would leave an orphan."""
    with subprocess.Popen(
        ["/bin/sh", "-c", REAPER, "paperclip-reaper", str(run_id)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        process_group=0,
    ) as reaper:
        try:
            yield reaper.pid
        finally:
            reaper.communicate()
            signal_group(reaper.pid, signal.SIGKILL)  # in case the agent killed the reaper


def signal_group(group: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


class Listener:
    """Takes a process's output, and may ask for the process to be stopped. This one logs it as it comes."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch

    def write(self, stream: str, text: str) -> None:
        self.watch.log.write(stream, text)

    def check(self) -> Outcome | None:
        return self.watch.check()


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
        """Says whether there was anything."""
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


def run_process(
    watch: Watch,
    command: list[str],
    *,
    cwd: Path,
    env: dict[str, str],
    grace_sec: float,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    listener: Listener | None = None,
) -> Outcome:
    with contextlib.ExitStack() as cleanup:
        with process_group(watch.run.id) as group:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=cwd,
                    env=env,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    process_group=group,
                )
            except OSError as error:
                return failure("launch_failed", f"Could not start it: {error.strerror}: {error.filename or command[0]}")
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            output = Output(process, listener or Listener(watch))
            stop = wait_for_exit(process, group, output, grace_sec)
        output.drain()
    return outcome_of(process.returncode, stop)


def wait_for_exit(process: subprocess.Popen[bytes], group: int, output: Output, grace_sec: float) -> Outcome | None:
    """Returns why it was stopped, if it did not end by itself."""
    stop, stopped_at = None, None
    while process.poll() is None:
        if output.is_open:
            output.copy(POLL_SEC)
        else:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SEC)
        if process.poll() is None and (stop := output.listener.check()):
            if stopped_at is None:
                stopped_at = time.monotonic()
                signal_group(group, signal.SIGTERM)
            grace = min(grace_sec, SHUTDOWN_GRACE_SEC) if shutting_down.is_set() else grace_sec
            if stop is LEASE_LOST or time.monotonic() - stopped_at >= grace:
                break
    return stop


def outcome_of(returncode: int, stop: Outcome | None) -> Outcome:
    if returncode < 0:
        name = next((known.name for known in signal.Signals if known == -returncode), str(-returncode))
        return dataclasses.replace(stop or failure("adapter_failed", f"It was killed by {name}."), signal=name)
    ended = (
        failure("adapter_failed", f"It exited with code {returncode}.") if returncode else Outcome(RunStatus.SUCCEEDED)
    )
    return dataclasses.replace(stop or ended, exit_code=returncode)
