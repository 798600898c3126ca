"""`paperclip backup` and `restore`, run as a user would."""

import shutil
import stat
import sys
import zipfile

import psycopg
import pytest

from tests.maintenance.support import (
    READ_BACK,
    READABLE,
    contents,
    external_database,
    output,
    populate,
    shell,
    sql,
)
from tests.stack.instance import Instance
from tests.stack.support import refusal

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    instance = Instance(tmp_path_factory.mktemp("original"))
    populate(instance)
    instance.backup = instance.scratch / "backup.zip"
    output(instance.run("backup", instance.backup))
    instance.contents = contents(instance)
    return instance


def altered(source, target, name, change):
    """A copy with good checksums, in which one member differs."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return target


def test_a_backup_is_private_and_replaces_no_file(original):
    assert stat.S_IMODE(original.backup.stat().st_mode) == 0o600
    assert "already exists" in refusal(original.run("backup", original.backup))


def test_all_of_it_survives_a_move_to_an_external_database_and_back(original, tmp_path):
    external = Instance(tmp_path, data_dir=tmp_path / "external", DATABASE_URL=external_database())
    embedded = Instance(tmp_path)

    output(external.run("restore", original.backup))
    output(external.run("backup", "again.zip"))
    output(embedded.run("restore", "again.zip"))

    assert "tasks_attachment" in original.contents
    for copy in (external, embedded):
        assert contents(copy) == original.contents
        assert shell(copy, READ_BACK) == READABLE
        assert (copy.data_dir / "secret-key").read_text() == (original.data_dir / "secret-key").read_text()


def test_existing_data_is_replaced_only_on_request_and_can_be_had_back(original, tmp_path):
    paperclip = Instance(tmp_path, DATABASE_URL=external_database())
    populate(paperclip)
    before = contents(paperclip)
    cut_short = altered(original.backup, tmp_path / "cut.zip", "database.dump", lambda dump: dump[:-500])
    newer = altered(original.backup, tmp_path / "new.zip", "manifest.json", lambda text: text.replace(b"0001", b"9999"))

    assert "--replace" in refusal(paperclip.run("restore", original.backup))
    assert "newer Paperclip" in refusal(paperclip.run("restore", "--replace", newer))
    assert "is as it was" in refusal(paperclip.run("restore", "--replace", cut_short))
    other_key = paperclip.run("restore", "--replace", original.backup, PAPERCLIP_ENCRYPTION_KEY="another")
    assert "not the backup's key" in refusal(other_key)
    with psycopg.connect(paperclip.environment["DATABASE_URL"]):
        assert "Other programs" in refusal(paperclip.run("restore", "--replace", original.backup))
    assert contents(paperclip) == before

    output(paperclip.run("restore", "--replace", original.backup))
    assert contents(paperclip) == original.contents

    output(paperclip.run("restore", "--replace", max(paperclip.data_dir.glob("backups/before-restore-*"))))
    assert contents(paperclip) == before
    assert shell(paperclip, READ_BACK) == READABLE


def test_a_restore_that_the_server_rejects_shows_why_and_is_undone(original, tmp_path):
    paperclip = Instance(tmp_path, DATABASE_URL=external_database())
    sql(paperclip, "CREATE SEQUENCE tasks_task")
    before = contents(paperclip)

    assert '"tasks_task" already exists' in refusal(paperclip.run("restore", original.backup))
    assert contents(paperclip) == before


def test_a_damaged_backup_is_refused_before_anything_is_made(original, paperclip):
    whole = original.backup.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (flipped, whole[:middle], b""):
        (paperclip.scratch / "damaged.zip").write_bytes(damaged)
        assert "is damaged" in refusal(paperclip.run("restore", "--replace", "damaged.zip"))
    assert not paperclip.data_dir.exists()


def test_a_backup_that_is_not_whole_says_so(original, tmp_path):
    result = original.run("backup", tmp_path / "a.zip", PAPERCLIP_ENCRYPTION_KEY="another")
    assert "does not open every stored secret" in refusal(result)

    empty = Instance(tmp_path, DATABASE_URL=external_database())
    assert "is empty" in refusal(empty.run("backup", "b.zip"))

    output(empty.run("restore", original.backup))
    next(empty.data_dir.glob("files/*/*")).unlink()
    assert "without 1 attachments" in refusal(empty.run("backup", "c.zip"))


def test_an_upgrade_is_backed_up_first_and_older_code_is_refused(original, paperclip):
    output(paperclip.run("restore", original.backup))
    output(paperclip.manage("migrate", "sessions", "zero", PAPERCLIP_BACKUPS_KEPT="0"))
    old = contents(paperclip)

    assert paperclip.token
    assert shell(paperclip, READ_BACK + "Session.objects.count()") == READABLE

    sql(paperclip, "INSERT INTO django_migrations (app, name, applied) VALUES ('tasks', '9999_future', now())")
    for role in (["web", "--port", str(paperclip.port)], ["worker"], ["beat"]):
        assert "older than its database, which has migration tasks.9999_future" in refusal(paperclip.run(*role))

    (backup,) = paperclip.data_dir.glob("backups/before-migration-*")
    output(paperclip.run("restore", "--replace", backup))
    assert contents(paperclip) == old


def test_the_folder_of_automatic_backups_is_enough_for_another_machine(original, paperclip):
    shell(original, "from paperclip.maintenance.jobs import back_up; back_up()")
    (daily,) = shutil.copytree(original.data_dir / "backups", paperclip.scratch / "saved").glob("daily-*")

    assert "without 1 attachments" in refusal(paperclip.run("restore", shutil.copy(daily, paperclip.scratch)))

    output(paperclip.run("restore", "--replace", daily))
    assert shell(paperclip, READ_BACK) == READABLE


def test_backup_and_restore_say_where_they_are(original, paperclip):
    def stages(instance, *arguments):
        shows_stages = "progress.ProgressMeter.__call__ = lambda _, stage, *__: print(stage)"
        code = f"from paperclip.cli import main, progress; {shows_stages}; main()"
        return list(dict.fromkeys(output(instance.run(*arguments, program=(sys.executable, "-c", code))).splitlines()))

    file = paperclip.scratch / "watched.zip"
    assert stages(original, "backup", file) == ["Saving the database, in MB", "Saving attachments"]
    assert {"Checking the backup", "Restoring attachments", "Building indexes"} < set(
        stages(paperclip, "restore", file)
    )
