import errno
import os
import shutil
import time
import zipfile

import pytest
from django.core.files.base import ContentFile

from paperclip.maintenance import automatic_backups, jobs
from paperclip.maintenance import backup as archive
from paperclip.stack import schema
from paperclip.stack.errors import StackError
from tasks.models import Task
from tasks.services.attachments import attach_file


@pytest.fixture
def backups(db):
    directory = automatic_backups.data_dir().backups
    directory.mkdir(exist_ok=True)
    yield directory
    shutil.rmtree(directory)


def plant(directory, name, days_old):
    (path := directory / name).touch()
    os.utime(path, (time.time() - days_old * 86400,) * 2)
    return path


def plant_dailies(directory, count):
    return [plant(directory, f"daily-{day}.zip", day) for day in range(count + 1, 1, -1)]


def test_one_backup_a_day_pushes_out_the_oldest(backups):
    old = plant_dailies(backups, 9)
    mine = plant(backups, "mine.zip", 99)
    plant(backups, ".paperclip-killed.partial", 1)

    jobs.back_up()
    jobs.back_up()

    (new,) = set(backups.iterdir()) - {mine, *old}
    assert set(backups.iterdir()) == {mine, new, *old[-6:]}
    assert archive.verify(new).members == ["database.dump", "keys/secret-key", "keys/encryption-key"]


@pytest.mark.parametrize(("kept", "left"), [(7, 6), (1, 1)])
def test_a_failing_backup_prunes_first_but_never_the_newest(backups, settings, monkeypatch, caplog, kept, left):
    settings.BACKUPS_KEPT, old = kept, plant_dailies(backups, 9)
    monkeypatch.setattr(archive, "SPARE_BYTES", 2**70)

    jobs.back_up()
    jobs.back_up()

    assert set(backups.iterdir()) == set(old[-left:])
    assert "too full for a backup" in caplog.text
    with pytest.raises(StackError, match="Nothing was migrated"):
        automatic_backups.back_up_before_migration()


def test_a_key_from_the_environment_is_not_written_to_the_disk(backups, settings):
    settings.ENCRYPTION_KEY = "kept in a vault"

    jobs.back_up()

    with zipfile.ZipFile(*backups.iterdir()) as backup:
        assert "keys/encryption-key" not in backup.namelist()


def test_an_external_database_is_left_to_its_owner(backups, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres:///external")

    jobs.back_up()
    automatic_backups.back_up_before_migration()

    assert list(backups.iterdir()) == []


def test_a_migration_that_keeps_failing_spares_the_backup_from_before_it(backups):
    now = len(schema.applied_migrations())
    earlier = [plant(backups, f"before-migration-{n}-schema{n}.zip", 9 - n) for n in (1, 2, 3)]
    tries = [plant(backups, f"before-migration-{n}-schema{now}.zip", 9 - n) for n in (4, 5, 6)]

    automatic_backups.back_up_before_migration()

    assert set(backups.iterdir()) & {*earlier, *tries} == set(earlier[1:])
    assert len(list(backups.iterdir())) == 3


@pytest.mark.parametrize("same_disk", [True, False])
def test_attachments_are_kept_once_beside_the_backups(backups, world, monkeypatch, same_disk):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    if not same_disk:
        monkeypatch.setattr(type(backups), "hardlink_to", refuse)
    task = Task.objects.get(id=world.task()["id"])
    file, lost = (attach_file(actor=world.actor, task=task, file=ContentFile(b"plan", "a")).file for _ in range(2))
    os.unlink(lost.path)

    jobs.back_up()
    automatic_backups.back_up_before_migration()

    (kept,) = backups.glob("files/*/*")
    assert (kept, kept.read_bytes(), kept.samefile(file.path)) == (backups / "files" / file.name, b"plan", same_disk)
