"""A backup is a ZIP file: `manifest.json`, `database.dump`, `keys/` and `files/`."""

import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from paperclip.lib import disk
from paperclip.lib.progress import Progress, no_progress
from paperclip.maintenance import dumps
from paperclip.stack import schema
from paperclip.stack.datadir import sync
from paperclip.stack.errors import StackError

FORMAT = 1
MANIFEST, DUMP, KEYS, FILES = "manifest.json", "database.dump", "keys/", "files/"
DRAFT_SUFFIX = ".partial"
# A backup fails when less than this is free, so that the database keeps some disk space.
SPARE_BYTES = 4 * disk.FULL_BELOW
UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError, OSError)


@dataclass(frozen=True)
class Manifest:
    format: int
    paperclip: str
    created_at: str
    pg_dump: int
    schema: str
    migrations: list[str]
    members: list[str]


def keys_in_use() -> dict[str, str]:
    return {"secret-key": settings.SECRET_KEY, "encryption-key": settings.ENCRYPTION_KEY}


def attachment_names() -> list[str]:
    # Raw SQL is used, because the model may be newer than the table.
    if not schema.has_table("tasks_attachment"):
        return []
    with connection.cursor() as cursor:
        cursor.execute("SELECT DISTINCT file FROM tasks_attachment")
        return [name for (name,) in cursor.fetchall()]


def write_archive(
    path: Path, keys: Mapping[str, str], *, with_files: bool, progress: Progress = no_progress
) -> list[str]:
    """Write a backup atomically. Return the names of the attachments that the storage did not have."""
    tools = dumps.PostgresTools.find()
    with atomic_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        with tools.dump() as dump, archive.open(DUMP, "w", force_zip64=True) as member:
            for done, chunk in enumerate(chunks_while_disk_has_room(dump, path.parent)):
                progress("Saving the database, in MB", done, 0)
                member.write(chunk)
        # Attachments are listed after the dump. A file is stored before its row and never changes, so the list has
        # every file that the dump refers to.
        missing = add_attachments(archive, path.parent, progress) if with_files else []
        for name, key in keys.items():
            archive.writestr(KEYS + name, key)
        manifest = Manifest(
            format=FORMAT,
            paperclip=version("paperclip-control-plane"),
            created_at=timezone.now().isoformat(timespec="seconds"),
            pg_dump=tools.major,
            schema=dumps.current_schema(),
            migrations=sorted(schema.applied_migrations()),
            members=archive.namelist(),
        )
        archive.writestr(MANIFEST, json.dumps(asdict(manifest), indent=1))
    return missing


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that only its owner can read. It is renamed to `path` once it is completely on the disk."""
    try:
        descriptor, draft = tempfile.mkstemp(DRAFT_SUFFIX, ".paperclip-", path.parent)
        try:
            with open(descriptor, "wb") as file:
                yield file
            sync(Path(draft))
            os.replace(draft, path)
            sync(path.parent)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise StackError(f"Could not write {path} ({error.strerror or error}).") from error


def add_attachments(archive: zipfile.ZipFile, directory: Path, progress: Progress) -> list[str]:
    names, missing = attachment_names(), []
    for done, name in enumerate(names):
        progress("Saving attachments", done, len(names))
        try:
            with default_storage.open(name) as content, archive.open(FILES + name, "w") as member:
                member.writelines(chunks_while_disk_has_room(content, directory))
        except FileNotFoundError:
            missing.append(name)
    return missing


def chunks_while_disk_has_room(content: IO[bytes], directory: Path) -> Iterator[bytes]:
    """Yield the content a megabyte at a time. Raise StackError if the disk of `directory` is nearly full."""
    while chunk := content.read(2**20):
        if disk.free_bytes(directory) < SPARE_BYTES:
            raise StackError(f"The disk of {directory} is too full for a backup; free some space.")
        yield chunk


def verify(path: Path) -> Manifest:
    """Check every file of the backup against its checksum, and return the manifest."""
    try:
        with zipfile.ZipFile(path) as archive:
            return checked_manifest(archive)
    except UNREADABLE as error:
        raise StackError(f"{path} is damaged or is not a Paperclip backup ({error}); nothing was changed.") from error


def checked_manifest(archive: zipfile.ZipFile) -> Manifest:
    if name := archive.testzip():
        raise ValueError(f"{name} fails its checksum")
    fields = json.loads(archive.read(MANIFEST))
    if fields["format"] != FORMAT:
        raise StackError(f"{archive.filename} is from Paperclip {fields['paperclip']}; restore it with that version.")
    manifest = Manifest(**fields)
    if differing := {DUMP, MANIFEST, *manifest.members} ^ set(archive.namelist()):
        raise ValueError(f"{min(differing)} is missing or does not belong")
    if strays := [name for name in manifest.members if ".." in name.split("/") or "//" in name]:
        raise ValueError(f"{strays[0]} does not belong")
    return manifest
