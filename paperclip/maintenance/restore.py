"""Restores a backup. Every check that can refuse the restore comes before the first change."""

import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from paperclip.lib.progress import Progress
from paperclip.maintenance import automatic_backups, backup, dumps
from paperclip.stack import schema
from paperclip.stack.datadir import KEY_VARIABLES, write_private
from paperclip.stack.errors import StackError
from paperclip.stack.processes import print_status, wait_until
from paperclip.stack.startup import migration_lock

OTHER_CLIENTS = """
SELECT count(*) FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename = current_user
"""


def restore(
    path: Path, manifest: backup.Manifest, *, replace: bool, earlier_keys: Mapping[str, str], progress: Progress
) -> None:
    """`earlier_keys` are the keys that the data directory had before this command."""
    with zipfile.ZipFile(path) as archive:
        saved = {name: backup.KEYS + name for name in KEY_VARIABLES}
        keys = {name: archive.read(member).decode() for name, member in saved.items() if member in manifest.members}
        require_usable(manifest, keys)
        tools = dumps.PostgresTools.find(manifest.pg_dump)
        # Whatever starts meanwhile, on any machine, waits for this lock.
        with migration_lock():
            if not wait_until(lambda: not dumps.scalar(OTHER_CLIENTS), 3, pause=0.2):
                raise StackError("Other programs are using the database; stop Paperclip on every machine first.")
            if not dumps.is_empty():
                make_safety_copy(replace=replace, progress=progress)
            restore_files(archive, progress)
            restore_database(archive, tools, progress)
            restore_keys(keys, earlier_keys)
    if "encryption-key" not in keys:
        print_status("The backup has no encryption key, so keep PAPERCLIP_ENCRYPTION_KEY as it was when it was made.")
    if missing := fetch_missing_files(path.parent / backup.FILES, progress):
        raise StackError(
            f"Restored the database, but without {len(missing)} attachments, such as {missing[0]}. An automatic "
            "backup needs its files/ folder beside it, or the PAPERCLIP_S3_BUCKET that it was made with."
        )


def require_usable(manifest: backup.Manifest, keys: Mapping[str, str]) -> None:
    if unknown := set(manifest.migrations) - schema.known_migrations():
        raise StackError(
            f"The backup is from a newer Paperclip ({manifest.paperclip}, with {min(unknown)}); upgrade first."
        )
    if manifest.schema != dumps.current_schema():
        raise StackError(f"The backup is of the schema {manifest.schema}; put that first in the search_path.")
    in_use = backup.keys_in_use()["encryption-key"]
    is_given = in_use != automatic_backups.data_dir().stored_key("encryption-key")
    if is_given and keys.get("encryption-key", in_use) != in_use:
        raise StackError(
            "PAPERCLIP_ENCRYPTION_KEY is not the backup's key, so its secrets could not be read; "
            "unset it, or set it to what `unzip -p FILE keys/encryption-key` prints."
        )


def make_safety_copy(*, replace: bool, progress: Progress) -> None:
    if not replace:
        raise StackError("The database is not empty. To replace what it holds, after a safety copy, add --replace.")
    path = automatic_backups.new_path("before-restore")
    automatic_backups.write(path, progress)
    print_status(f"The database as it was is in {path}.")


def restore_database(archive: zipfile.ZipFile, tools: dumps.PostgresTools, progress: Progress) -> None:
    progress("Unpacking the database", 0, 0)
    with (
        tempfile.TemporaryDirectory(dir=automatic_backups.data_dir().run) as scratch,
        open(archive.extract(backup.DUMP, scratch), "rb") as dump,
    ):
        try:
            tools.load(dump, progress)
        except StackError as error:
            raise StackError(f"{error} The database is as it was.") from error


def restore_files(archive: zipfile.ZipFile, progress: Progress) -> None:
    members = [member for member in archive.namelist() if member.startswith(backup.FILES)]
    for done, member in enumerate(members):
        progress("Restoring attachments", done, len(members))
        name = member.removeprefix(backup.FILES)
        if default_storage.exists(name):
            with default_storage.open(name) as stored, archive.open(member) as saved:
                if stored.read() == saved.read():
                    continue
                # A name is never used twice, so the stored file is damaged. A copy of it is kept anyway.
                default_storage.save(f"{name}.replaced", stored)
            default_storage.delete(name)
        with archive.open(member) as saved:
            default_storage.save(name, File(saved))


def fetch_missing_files(folder: Path, progress: Progress) -> list[str]:
    """Copy missing attachments from the folder that automatic backups share. Return the names that it lacks too."""
    names, missing, beside = backup.attachment_names(), [], FileSystemStorage(folder)
    for done, name in enumerate(names):
        progress("Checking attachments", done, len(names))
        if default_storage.exists(name):
            continue
        try:
            with beside.open(name) as saved:
                default_storage.save(name, saved)
        except FileNotFoundError:
            missing.append(name)
    return missing


def restore_keys(keys: Mapping[str, str], earlier_keys: Mapping[str, str]) -> None:
    data = automatic_backups.data_dir()
    for name, key in keys.items():
        if backup.keys_in_use()[name] != data.stored_key(name):
            continue  # This key comes from the environment, not from the file.
        if earlier_keys.get(name, key) != key:
            write_private(automatic_backups.new_path(f"replaced-{name}").with_suffix(""), earlier_keys[name])
        write_private(data.path / name, key)
