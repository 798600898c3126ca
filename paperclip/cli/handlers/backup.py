"""Making a backup, and putting one back."""

from pathlib import Path

from paperclip.cli.progress import ProgressMeter
from paperclip.maintenance import backup, restore
from paperclip.maintenance.encryption_check import WRONG_KEY, try_sealed_values
from paperclip.stack import environment, processes, schema, startup
from paperclip.stack.datadir import KEY_VARIABLES
from paperclip.stack.errors import StackError


def make_backup(file: Path, *, demo: bool) -> None:
    if file.exists():
        raise StackError(f"{file} already exists; choose a new name.")
    processes.exit_on_signals(code=1)
    with environment.instance(demo=demo), startup.connected():
        if not schema.applied_migrations():
            raise StackError("The database is empty; set the PAPERCLIP_DATA_DIR or DATABASE_URL that the server uses.")
        with ProgressMeter() as meter:
            missing = backup.write_archive(file, backup.keys_in_use(), with_files=True, progress=meter)
        if missing:
            raise StackError(
                f"Wrote {file}, but without {len(missing)} attachments that the storage lacks, such as {missing[0]}; "
                "if the server uses S3, set PAPERCLIP_S3_BUCKET here too."
            )
        if not schema.drift().problem and not all(try_sealed_values()):
            raise StackError(f"Wrote {file}, but its encryption key does not open every stored secret. {WRONG_KEY}")
    processes.print_status(
        f"Wrote {file} ({file.stat().st_size / 2**20:,.1f} MB). It holds the keys, so keep it private."
    )


def restore_backup(file: Path, *, replace: bool, demo: bool) -> None:
    processes.exit_on_signals(code=1)
    with ProgressMeter() as meter:
        meter("Checking the backup", 0, 0)
        manifest = backup.verify(file)
    data = environment.open_data_dir(demo=demo)
    earlier_keys = {name: key for name in KEY_VARIABLES if (key := data.stored_key(name))}
    with (
        environment.keep_stopped(data),
        environment.running_services(data),
        startup.connected(),
        ProgressMeter() as meter,
    ):
        restore.restore(file, manifest, replace=replace, earlier_keys=earlier_keys, progress=meter)
    processes.print_status(f"Restored the backup of {manifest.created_at}.")
