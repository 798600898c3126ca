"""Runs a command in the sandbox, passes on its output, and returns only when all that it started has ended."""

import codecs
import contextlib
import os
import selectors
import time
from collections.abc import Callable
from dataclasses import dataclass

from paperclip.lib.jobs import shutting_down
from paperclip.sandbox.process_tree import Command, NotStarted, ProcessTree
from paperclip.sandbox.refusals import Refusal
from paperclip.sandbox.support import start_tree

POLL_SEC = 0.25
READ_SIZE = 64 * 1024
SHUTDOWN_GRACE_SEC = 3
KEPT_OUTPUT = 64 * 1024

Write = Callable[[str, str], None]  # takes the name of a stream, and text


class Output:
    """Passes a tree's output on, decoding characters that span two reads."""

    def __init__(self, tree: ProcessTree, write: Write) -> None:
        self.tree, self.write = tree, write
        self.pipes = selectors.PollSelector()
        for stream in ("stdout", "stderr"):
            if pipe := getattr(tree.process, stream):
                decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
                self.pipes.register(pipe, selectors.EVENT_READ, (stream, decoder))

    @property
    def is_open(self) -> bool:
        return bool(self.pipes.get_map())

    def copy(self, timeout: float) -> bool:
        """Pass on the output that is ready. Return whether any pipe had data or was closed."""
        ready = self.pipes.select(timeout)
        for pipe, _ in ready:
            data, (stream, decoder) = os.read(pipe.fd, READ_SIZE), pipe.data
            self.write(stream, text := decoder.decode(data, final=not data))
            self.tree.refusals.read(text)
            if not data:
                self.pipes.unregister(pipe.fileobj)
        return bool(ready)

    def drain(self) -> None:
        deadline = time.monotonic() + 1
        while self.is_open and self.copy(0) and time.monotonic() < deadline:
            pass


class Supervisor:
    """Runs one command. A subclass takes its output, and says when it must stop."""

    grace_sec: float = 2  # between SIGTERM and SIGKILL
    tree: ProcessTree

    def write(self, stream: str, text: str) -> None:
        raise NotImplementedError

    def must_stop(self, *, has_ended: bool) -> bool:
        """This is asked a few times a second, also while only the processes that the command left behind are alive."""
        raise NotImplementedError

    def before_waiting(self) -> None:
        pass

    def run(self, command: Command) -> int:
        """Return the command's exit code, or minus the number of its signal. Raises NotStarted."""
        self.tree = tree = start_tree(command)
        with contextlib.closing(tree):
            output = Output(tree, self.write)
            self.wait(output)
            tree.kill()
            output.drain()
        return tree.returncode()

    def wait(self, output: Output) -> None:
        """Wait until the whole tree has ended or its grace period is over."""
        tree, asked_at = self.tree, None
        while True:
            self.before_waiting()
            if output.is_open:
                output.copy(POLL_SEC)
            else:
                tree.wait(POLL_SEC)
            if tree.is_gone():
                return
            has_ended = tree.has_ended()
            if (self.must_stop(has_ended=has_ended) or has_ended) and asked_at is None:
                asked_at = time.monotonic()
                tree.terminate()
            grace = min(self.grace_sec, SHUTDOWN_GRACE_SEC) if shutting_down.is_set() else self.grace_sec
            if asked_at is not None and time.monotonic() - asked_at >= grace:
                return


@dataclass(frozen=True)
class Result:
    returncode: int | None  # None if the command did not start, or was stopped
    stdout: str  # the end of each stream
    output: str  # both streams, as they came
    problem: str  # why there is no exit code
    refusals: list[Refusal]

    @property
    def succeeded(self) -> bool:
        return self.returncode == 0


class Collector(Supervisor):
    def __init__(self, timeout_sec: float, write: Write | None, is_unwanted: Callable[[], object] | None) -> None:
        self.timeout_sec, self.also_write, self.is_unwanted = timeout_sec, write, is_unwanted
        self.deadline = time.monotonic() + timeout_sec
        self.stdout = self.output = self.problem = ""

    def write(self, stream: str, text: str) -> None:
        self.output = (self.output + text)[-KEPT_OUTPUT:]
        if stream == "stdout":
            self.stdout = (self.stdout + text)[-KEPT_OUTPUT:]
        if self.also_write:
            self.also_write(stream, text)

    def must_stop(self, *, has_ended: bool) -> bool:
        is_unwanted = self.is_unwanted() if self.is_unwanted else shutting_down.is_set()
        if not (has_ended or self.problem):
            if is_unwanted:
                self.problem = "It was stopped."
            elif time.monotonic() > self.deadline:
                self.problem = f"It did not end within {self.timeout_sec:g} seconds."
        return bool(self.problem)


def run_command(
    command: Command, *, timeout_sec: float, write: Write | None = None, is_unwanted: Callable[[], object] | None = None
) -> Result:
    """Run a command that is not an agent: set-up, git on an agent's files, or a trial of an agent's settings.

    `write` gets all its output as it comes. It is stopped when `is_unwanted` returns something true, or without that
    function, when the worker shuts down.
    """
    collector = Collector(timeout_sec, write, is_unwanted)
    try:
        returncode = collector.run(command)
    except NotStarted as error:
        return Result(None, "", collector.output, f"Could not start it: {error}", [])
    code = None if collector.problem else returncode
    return Result(code, collector.stdout, collector.output, collector.problem, collector.tree.refusals.found)
