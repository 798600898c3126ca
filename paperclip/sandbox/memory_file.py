"""A file in memory, which hands a sandbox its variables without putting them on a command line or on the disk."""

import ctypes
import os
from typing import BinaryIO

MFD_CLOEXEC = 1
libc = ctypes.CDLL(None, use_errno=True)


def memory_file(content: bytes) -> BinaryIO:
    """A Python built for old systems, like conda-forge's, lacks `os.memfd_create`, so libc is called."""
    descriptor = libc.memfd_create(b"options", MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    file = open(descriptor, "w+b")  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file
