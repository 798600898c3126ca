"""Detects a full disk. The supervisor uses this module too, so it does not import Django."""

import errno
import shutil
from pathlib import Path

# PostgreSQL stops when it cannot make its next log segment, which is this large.
FULL_BELOW = 16 * 2**20
DISK_FULL = "The server's disk is full. What was saved before is safe. Try again once someone has freed space."


def free_bytes(path: Path) -> int:
    return shutil.disk_usage(path).free


def is_full(path: Path) -> bool:
    return free_bytes(path) < FULL_BELOW


def is_out_of_space(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(error.__cause__, "sqlstate", None) == "53100"
