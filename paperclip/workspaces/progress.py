"""Lets the slow work on a workspace report what it does, and be stopped, without every function passing that on."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeVar

from paperclip.lib.errors import Invalid
from paperclip.lib.jobs import shutting_down
from paperclip.sandbox.commands import POLL_SEC
from paperclip.stack import locks

LOCK_POLL_SEC = 0.02

T = TypeVar("T")


class WorkspaceError(Invalid):
    def __init__(self, message: str, code: str = "workspace_unavailable") -> None:
        super().__init__(code, message)


class Stopped(WorkspaceError):
    """Nothing is wrong with the workspace: the work on it is no longer wanted."""

    def __init__(self) -> None:
        super().__init__("It was stopped.")


@dataclass
class Progress:
    texts: deque[str] = field(default_factory=deque)
    is_stopped: bool = False


current: ContextVar[Progress | None] = ContextVar("progress", default=None)
may_stop: ContextVar[bool] = ContextVar("may_stop", default=True)


def write(text: str) -> None:
    if progress := current.get():
        progress.texts.append(text)


def note(sentence: str) -> None:
    write(f"{sentence}\n")


def is_stopped() -> bool:
    progress = current.get()
    return may_stop.get() and (shutting_down.is_set() or bool(progress and progress.is_stopped))


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    token = may_stop.set(False)
    try:
        yield
    finally:
        may_stop.reset(token)


def watch(work: Callable[[], T], *, on_text: Callable[[str], object], must_stop: Callable[[], object]) -> T:
    """Do the work on another thread, so that this one can renew a lease in `must_stop`. The work makes no query."""
    progress, context = Progress(), copy_context()
    context.run(current.set, progress)
    with ThreadPoolExecutor(1) as pool:
        result, is_done = pool.submit(context.run, work), False
        try:
            while not is_done:
                is_done = bool(wait([result], POLL_SEC).done)
                while progress.texts:
                    on_text(progress.texts.popleft())
                # This is also asked after quick work, because much of that in a row could outlast a lease.
                if must_stop():
                    progress.is_stopped = True
        finally:
            progress.is_stopped = True
    return result.result()


def wait_for_lock(path: Path, mode: int = locks.EXCLUSIVE) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    while not (lock := locks.try_take(path, mode)):
        if is_stopped():
            raise Stopped
        time.sleep(LOCK_POLL_SEC)
    return lock
