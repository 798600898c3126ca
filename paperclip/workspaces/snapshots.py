"""Reads from the mirror what a branch changes, within limits that keep a huge change cheap to store and to show."""

import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO, Any

from paperclip.lib.rest.serializers import timestamp
from paperclip.secrets.masking import Mask
from paperclip.workspaces.git import git_bytes
from paperclip.workspaces.mirror import Mirror, Target
from paperclip.workspaces.progress import WorkspaceError
from tasks.models import ChangedFile
from tasks.services.branches import Snapshot

MAX_COMMITS, MAX_FILES = 200, 3000
MAX_PATCH, MAX_ALL_PATCHES, MAX_READ = 2**20, 4 * 2**20, 64 * 2**20
MAX_LINE = 5000
STATUSES = {"A": "added", "D": "removed", "R": "renamed"}
# Git treats a larger file as binary, and so does not load it.
DIFF = ("-c", "core.bigFileThreshold=8m", "diff", "--no-color", "--no-ext-diff", "--find-renames", "--no-abbrev")
# The server fetches submodules and large files from where these say, so no agent may change them unseen.
ALWAYS_PROTECTED = (".gitmodules", ".lfsconfig")


def readable(raw: bytes) -> str:
    return raw.decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")


def pathspecs(pattern: str) -> list[str]:
    """A pattern is read as in .gitignore: without a slash inside, it matches at any depth."""
    name = pattern.strip("/").removeprefix("./")
    anchored = name if "/" in pattern.rstrip("/") else f"**/{name}"
    return [f":(glob,icase){anchored}", f":(glob,icase){anchored}/**"]


def protected_files(mirror: Mirror, base: str, head: str, patterns: list[str]) -> set[bytes]:
    specs = [spec for pattern in (*ALWAYS_PROTECTED, *patterns) for spec in pathspecs(pattern)]
    return set(
        git_bytes(mirror.path, "diff", "--name-only", "--no-renames", "-z", base, head, "--", *specs).split(b"\0")
    )


def changed_files(mirror: Mirror, base: str, head: str, patterns: list[str]) -> list[ChangedFile]:
    protected, files = protected_files(mirror, base, head, patterns), list[ChangedFile]()
    fields = iter(git_bytes(mirror.path, *DIFF, "--raw", "--numstat", "-z", base, head).split(b"\0")[:-1])
    counted = iter(files)
    # Git lists every file with its status, and then every file again with its counts.
    for entry in fields:
        if entry.startswith(b":"):
            _, mode, _, content, status = entry.decode().split()
            names = [next(fields) for _ in range(2 if status[0] == "R" else 1)]
            file = ChangedFile(path=readable(names[-1]), old_path=readable(names[0]) if names[1:] else "", is_cut=False)
            file.status, file.version = STATUSES.get(status[0], "modified"), f"{mode} {content}"
            file.is_protected = not protected.isdisjoint(names)
            files.append(file)
        else:
            (added, removed, name), file = entry.split(b"\t", 2), next(counted)
            file.is_binary = added == b"-"
            file.added, file.removed = (0, 0) if file.is_binary else (int(added), int(removed))
            for _ in range(0 if name else 2):
                next(fields)
    return files


def patches(diff: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Yield each file's patch, and whether it was cut."""
    header, lines, size, in_hunks, is_cut = b"", list[bytes](), 0, False, False
    while diff.tell() < MAX_READ and (line := diff.readline()):
        if line.startswith(b"diff --git "):
            # A file that becomes a link has two patches under the same header.
            if header and line != header:
                yield b"".join(lines), is_cut
                lines, size, is_cut = [], 0, False
            header, in_hunks = line, False
        elif (in_hunks := in_hunks or line.startswith(b"@@")) or line.startswith((b"old mode", b"new mode")):
            is_cut = is_cut or len(line) > MAX_LINE or size > MAX_PATCH
            if size <= MAX_PATCH:
                lines.append(line if len(line) <= MAX_LINE else line[:MAX_LINE] + "…\n".encode())
                size += len(lines[-1])
    if header:
        yield b"".join(lines), is_cut or diff.tell() >= MAX_READ


def add_patches(mirror: Mirror, base: str, head: str, files: list[ChangedFile], mask: Mask) -> None:
    with tempfile.TemporaryFile(dir=mirror.path.parent) as diff:
        git_bytes(mirror.path, *DIFF, "--patch", base, head, stdout=diff)
        diff.seek(0)
        found, room = patches(diff), MAX_ALL_PATCHES
        for file in files:
            patch, file.is_cut = next(found, (b"", True))
            if len(patch) > room:
                patch, file.is_cut = b"", True
            file.patch, room = mask.apply(readable(patch)), room - len(patch)


def commits_between(mirror: Mirror, base: str, head: str, mask: Mask) -> list[dict[str, Any]]:
    listed = git_bytes(mirror.path, "log", f"-{MAX_COMMITS}", "--format=%H%x00%ct%x00%an%x00%s", f"{base}..{head}")
    rows = (map(readable, line.split(b"\0", 3)) for line in listed.split(b"\n") if line)
    return [
        {"id": commit, "subject": mask.apply(subject)[:300], "author": author[:200], "createdAt": time_of(seconds)}
        for commit, seconds, author, subject in rows
    ]


def time_of(seconds: str) -> str | None:
    """A commit can claim any time, or none."""
    return timestamp(datetime.fromtimestamp(int(seconds), UTC)) if seconds.isdecimal() and len(seconds) < 11 else None


class Unrelated(WorkspaceError):
    pass


def take_snapshot(mirror: Mirror, target: Target, head: str, protected: list[str], mask: Mask) -> Snapshot:
    if not head:
        return Snapshot(target.branch)
    if not (base := next(iter(mirror.bases(target.commit, head)), "")):
        raise Unrelated(f"Its branch shares no history with {target.branch or target.commit}.")
    if not (files := changed_files(mirror, base, head, protected)):
        return Snapshot(target.branch)
    add_patches(mirror, base, head, files, mask)
    kept = [file for number, file in enumerate(files) if number < MAX_FILES or file.is_protected]
    return Snapshot(
        target.branch,
        base,
        head,
        commits_between(mirror, base, head, mask),
        int(mirror.git("rev-list", "--count", f"{base}..{head}")),
        kept[: 2 * MAX_FILES],
        len(files),
        sum(file.added for file in files),
        sum(file.removed for file in files),
        protected,
    )
