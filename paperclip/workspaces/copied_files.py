"""Copies ignored files, such as .env, from the user's checkout into a new clone."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from paperclip.sandbox.hidden import is_hidden
from paperclip.sandbox.links import UnsafePath, open_file, resolve
from paperclip.workspaces.progress import WorkspaceError, note
from paperclip.workspaces.repository import Repository, local_git

MAX_FILES = 1000


def matching_files(folder: Path, pattern: str) -> Iterator[Path]:
    for path in folder.glob(pattern):
        for file in path.rglob("*") if path.is_dir() and not path.is_symlink() else [path]:
            if file.is_file() and ".git" not in file.relative_to(folder).parts:
                yield file


def files_to_copy(repository: Repository, pattern: str) -> list[Path]:
    assert repository.checkout is not None
    found = []
    for file in matching_files(repository.checkout / repository.folder, pattern):
        found.append(file.relative_to(repository.checkout))
        if len(found) > MAX_FILES:
            raise WorkspaceError(f"“{pattern}” names over {MAX_FILES:,} files. Let the set-up command install those.")
    return found


def copy_files(repository: Repository, patterns: list[str], clone: Path) -> None:
    """Also make the clone ignore them, and all that the user's own git settings ignore, so that none is committed."""
    if repository.checkout is None:
        return
    ignored, clone = list(users_ignore_patterns(repository)), clone.resolve()
    for pattern in patterns:
        if not (names := files_to_copy(repository, pattern)):
            note(f"There is no file “{pattern}” to copy.")
        for name in names:
            # A file that git tracks is there already, and a link that it tracks could lead out of the clone.
            if not os.path.lexists(clone / name) and (clone / name).resolve() == clone / name:
                copy_file(repository.checkout / name, clone / name)
                ignored.append("/" + re.sub(r"([^\w./-])", r"\\\1", str(name)))
    (clone / ".git/info/exclude").write_bytes(os.fsencode("\n".join([*ignored, ""])))


def copy_file(source: Path, destination: Path) -> None:
    if is_hidden(resolve(source)[0]):
        raise WorkspaceError(f"{source} is hidden from agents, so it is not copied.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with open_file(source) as file, destination.open("xb") as copy:
        shutil.copyfileobj(file, copy)
        os.fchmod(copy.fileno(), os.fstat(file.fileno()).st_mode & 0o777)


def users_ignore_patterns(repository: Repository) -> Iterator[str]:
    named = ""
    with contextlib.suppress(WorkspaceError):
        named = local_git(Path("/"), "config", "--global", "--includes", "--path", "core.excludesFile")
    for path in (named or os.path.expanduser("~/.config/git/ignore"), f"{repository.location}/info/exclude"):
        with contextlib.suppress(OSError, UnsafePath), open_file(path) as file:
            yield os.fsdecode(file.read(2**20))
