"""The embedded database is backed up each day and before a migration, into `backups/`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.core.files.storage import FileSystemStorage, default_storage
from django.utils import timezone

from paperclip.lib.progress import Progress, no_progress
from paperclip.maintenance import backup
from paperclip.stack import locks, schema
from paperclip.stack.datadir import DataDir
from paperclip.stack.environment import uses_embedded_database
from paperclip.stack.errors import StackError
from paperclip.stack.processes import print_status

DAILY, BEFORE_MIGRATION = "daily", "before-migration"
MIGRATIONS_KEPT = 3
INTERVAL = timedelta(days=1)


def data_dir() -> DataDir:
    return DataDir(settings.DATA_DIR)


def is_on() -> bool:
    return bool(settings.BACKUPS_KEPT) and uses_embedded_database(data_dir())


def new_path(kind: str, tag: str = "") -> Path:
    data_dir().backups.mkdir(mode=0o700, exist_ok=True)
    return data_dir().backups / f"{kind}-{timezone.now():%Y%m%dT%H%M%S.%f}Z{tag}.zip"


def backups_of(kind: str) -> list[Path]:
    """Oldest first."""
    return sorted(data_dir().backups.glob(f"{kind}-[0-9]*.zip"), key=lambda path: (path.stat().st_mtime, path))


def last_daily() -> datetime | None:
    found = backups_of(DAILY)
    return datetime.fromtimestamp(found[-1].stat().st_mtime, UTC) if found else None


def prune(kind: str, kept: int) -> None:
    for path in backups_of(kind)[:-kept]:
        path.unlink()


@contextmanager
def backup_lock() -> Iterator[None]:
    with locks.take(data_dir().run / "backup.lock", locks.EXCLUSIVE):
        for draft in data_dir().backups.glob(f".*{backup.DRAFT_SUFFIX}"):
            # An old draft was left by a killed backup. A recent one may be a file that `paperclip backup` is writing.
            if timezone.now().timestamp() - draft.stat().st_mtime > 60:
                draft.unlink()
        yield


def write(path: Path, progress: Progress = no_progress) -> None:
    # A key that was given in the environment is meant to stay off this disk.
    keys = {name: key for name, key in backup.keys_in_use().items() if key == data_dir().stored_key(name)}
    backup.write_archive(path, keys, with_files=False, progress=progress)
    try:
        keep_attachments(path.parent / backup.FILES, progress)
    except OSError as error:
        raise StackError(f"Could not keep the attachments beside {path} ({error.strerror or error}).") from error


def keep_attachments(folder: Path, progress: Progress) -> None:
    """Put the attachments in a folder that all automatic backups share, which is safe because they never change.

    Attachments in S3 are skipped, because they are already stored away from this disk.
    """
    names = backup.attachment_names() if isinstance(default_storage, FileSystemStorage) else []
    for done, name in enumerate(names):
        progress("Saving attachments", done, len(names))
        stored, kept = Path(default_storage.path(name)), folder / name
        if kept.exists() or not stored.exists():
            continue
        kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            kept.hardlink_to(stored)  # a hard link takes no space
        except OSError:  # backups/ is on another disk
            with stored.open("rb") as content, backup.atomic_file(kept) as copy:
                copy.writelines(backup.chunks_while_disk_has_room(content, folder))


def back_up_daily() -> None:
    if not is_on():
        return
    with backup_lock():
        # A date in the future is from a clock that was wrong.
        if (last := last_daily()) and abs(timezone.now() - last) < INTERVAL:
            return
        # Prune before writing too, or a disk that is full of backups would stay full. The newest backup is always kept,
        # because the new one may fail.
        prune(DAILY, max(settings.BACKUPS_KEPT - 1, 1))
        write(new_path(DAILY))
        prune(DAILY, settings.BACKUPS_KEPT)


def back_up_before_migration() -> None:
    if not is_on() or not (applied := schema.applied_migrations()):
        return
    with backup_lock():
        path = new_path(BEFORE_MIGRATION, tag := f"-schema{len(applied)}")
        print_status(f"Backing up the database to {path}...")
        try:
            write(path)
        except StackError as error:
            raise StackError(
                f"{error} Nothing was migrated. To migrate with no backup, set PAPERCLIP_BACKUPS_KEPT=0."
            ) from error
        # Keep one backup for each schema. Otherwise a migration that fails at every restart would push out the backup
        # from before its first attempt.
        for other in backups_of(BEFORE_MIGRATION):
            if other != path and other.stem.endswith(tag):
                other.unlink()
        prune(BEFORE_MIGRATION, MIGRATIONS_KEPT)
