"""File locks. The kernel frees one when its last holder exits, so none goes stale after a crash."""

import fcntl
from pathlib import Path
from typing import BinaryIO

SHARED = fcntl.LOCK_SH
EXCLUSIVE = fcntl.LOCK_EX


def take(path: Path, mode: int) -> BinaryIO:
    """Wait for the lock. It is held until the file is closed, here and in each child that inherits it."""
    file = path.open("ab")
    try:
        fcntl.flock(file, mode)
    except BaseException:
        file.close()
        raise
    return file


def try_take(path: Path, mode: int) -> BinaryIO | None:
    try:
        return take(path, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def is_free(path: Path, mode: int) -> bool:
    lock = try_take(path, mode)
    if lock:
        lock.close()
    return lock is not None
