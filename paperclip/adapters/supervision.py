"""Runs an agent's command, and kills all that it started when the run ends, the lease is lost or the worker dies."""

import dataclasses
import signal
import time

from agents.models import Run, RunStatus
from agents.outcome import LEASE_LOST, Outcome, failure
from paperclip.adapters.run_context import RunContext
from paperclip.sandbox.commands import Supervisor
from paperclip.sandbox.process_tree import Command, NotStarted
from paperclip.sandbox.watchdog import NO_GROUP, Watchdog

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


class RunSupervisor(Supervisor):
    stop: Outcome | None = None  # why the command was stopped

    def __init__(self, listener: Listener, grace_sec: float) -> None:
        self.listener, self.grace_sec = listener, grace_sec
        self.lease = WatchdogLease(listener.context)

    def write(self, stream: str, text: str) -> None:
        self.listener.write(stream, text)

    def before_waiting(self) -> None:
        self.lease.extend(self.tree.process.pid)

    def must_stop(self, *, has_ended: bool) -> bool:
        reason = self.listener.check()
        self.stop = self.stop if has_ended else reason
        if reason is LEASE_LOST:
            self.grace_sec = 0
        return reason is not None


def run_process(
    context: RunContext, command: Command, *, grace_sec: float, listener: Listener | None = None
) -> Outcome:
    supervisor = RunSupervisor(listener or Listener(context), grace_sec)
    lease = supervisor.lease
    lease.extend(NO_GROUP)
    try:
        returncode = supervisor.run(dataclasses.replace(command, run_id=lease.run_id))
    except NotStarted as error:
        return failure("launch_failed", f"Could not start it: {error}")
    finally:
        watchdog.release(lease.run_id)
    context.add_refusals(supervisor.tree.refusals.found)
    was_killed_by_watchdog = lease.has_run_out and returncode == -signal.SIGKILL
    return outcome_of(returncode, LEASE_LOST if was_killed_by_watchdog else supervisor.stop)


def outcome_of(returncode: int, stop: Outcome | None) -> Outcome:
    if returncode < 0:
        name = next((known.name for known in signal.Signals if known == -returncode), str(-returncode))
        return dataclasses.replace(stop or failure("adapter_failed", f"It was killed by {name}."), signal=name)
    ended = (
        failure("adapter_failed", f"It exited with code {returncode}.") if returncode else Outcome(RunStatus.SUCCEEDED)
    )
    return dataclasses.replace(stop or ended, exit_code=returncode)
