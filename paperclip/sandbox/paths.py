"""Comparing absolute paths. They are strings, because every launch compares hundreds and `pathlib` is slow."""

import os
from collections.abc import Container, Iterable, Iterator
from pathlib import Path


def lineage(path: str) -> Iterator[str]:
    """Yield the path, and then each directory above it."""
    while path not in ("", "/"):
        yield path
        path = path.rpartition("/")[0]
    yield "/"


def container_of(path: str, directories: Container[str]) -> str:
    """Return the deepest of the directories that is the path or holds it, or ""."""
    while path and path not in directories:
        path = path.rpartition("/")[0]
    return path or ("/" if "/" in directories else "")


def is_within(path: str, directories: Container[str]) -> bool:
    return bool(container_of(path, directories))


def parent_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def real_paths(paths: Iterable[Path | str]) -> set[str]:
    return {os.path.realpath(path) for path in paths if os.path.exists(path)}
