"""Follows symbolic links for the server, but never one that leads an agent out of a directory that it can write."""

import functools
import json
import os
import re
import stat
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from django.conf import settings

from paperclip.lib.errors import Invalid
from paperclip.sandbox.hidden import is_in_home_within
from paperclip.sandbox.paths import container_of, is_within, parent_of
from paperclip.sandbox.scratch import SCRATCH_PREFIX

MAX_LINKS = 40
# In the data directory, agents write only below folders such as homes/ID.
OWN_FOLDER_DEPTH = 2
SCRATCH = re.compile(f".*?/{SCRATCH_PREFIX}[^/]+")


class UnsafePath(Invalid):
    def __init__(self, message: str) -> None:
        super().__init__("workspace_unavailable", message)


def record_file() -> str:
    """Return the file that lists each directory outside the data directory that a sandbox was allowed to write."""
    return f"{settings.DATA_DIR}/writable-paths"


def recorded_paths() -> frozenset[str]:
    try:
        return read_record(path := record_file(), os.stat(path).st_size)
    except FileNotFoundError:
        return frozenset()


@functools.lru_cache(maxsize=1)
def read_record(path: str, size: int) -> frozenset[str]:
    with open(path, encoding="ascii") as file:
        return frozenset(json.loads(line) for line in file if line.endswith('"\n'))


def record_writable(paths: Iterable[str]) -> None:
    for path in set(paths) - recorded_paths():
        with open(record_file(), "a", encoding="ascii") as file:
            file.write(json.dumps(path) + "\n")


def agent_area(directory: str) -> str:
    """Return the folder around this real directory that some agent has been able to write, or ""."""
    data = str(settings.DATA_DIR)
    if scratch := SCRATCH.match(directory):
        return scratch[0]
    if is_within(directory, [data]) and not is_in_home_within(directory, data):
        parts = directory.removeprefix(data).split("/")[1:]
        return "/".join([data, *parts[:OWN_FOLDER_DEPTH]]) if len(parts) >= OWN_FOLDER_DEPTH else ""
    return container_of(directory, recorded_paths())


def resolve(path: Path | str) -> tuple[str, dict[str, str]]:
    """Return the real path, which need not exist, and the links that led to it, each with its text."""
    real, links, areas, followed = "/", {}, {}, 0
    parts = os.path.join(os.getcwd() if not os.path.isabs(path) else "", path).split("/")[::-1]
    while parts:
        part = parts.pop()
        step = parent_of(real) if part == ".." else real if part in ("", ".") else f"{real.rstrip('/')}/{part}"
        try:
            links[step] = target = os.readlink(step)
        except OSError:
            real = step
            continue
        if (followed := followed + 1) > MAX_LINKS:
            raise UnsafePath(f"The links in {path} form a loop.")
        if area := agent_area(real):
            areas[step] = area
        real = "/" if target.startswith("/") else real
        parts += target.split("/")[::-1]
    for link, area in areas.items():
        if not is_within(real, [area]):
            raise UnsafePath(
                f"{link} is a link that leads out of {area}, which agents can write, so it is not followed. "
                "Give the path that it leads to instead."
            )
    return real, links


def open_real(path: str, flags: int) -> int:
    """Open a path that `resolve` returned. It fails if an agent has put a link in the way since."""
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_CLOEXEC)
    is_moved = sys.platform == "linux" and os.readlink(f"/proc/self/fd/{descriptor}") != path
    if is_moved or stat.S_ISLNK(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise UnsafePath(f"{path} was replaced with a link, so it is not used.")
    return descriptor


def open_file(path: Path | str) -> BinaryIO:
    """Open a file that an agent may have written. Anything but a regular file is refused, since a pipe would block."""
    descriptor = open_real(resolve(path)[0], os.O_RDONLY | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise UnsafePath(f"{path} is not a regular file.")
    return open(descriptor, "rb")
