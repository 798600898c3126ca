"""Backup, restore and diagnosis. Django is imported late: `up` shares this command line."""

import sys
from contextlib import ExitStack
from pathlib import Path

import click

from paperclip.cli.meter import Meter
from paperclip.stack import environment, logs, processes
from paperclip.stack.datadir import KEY_VARIABLES
from paperclip.stack.errors import StackError

COLOURS = {"ok": "green", "warning": "yellow", "error": "red", "skipped": None}

demo_option = click.option("--demo", is_flag=True, help="Use the demo's data directory.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@demo_option
def backup(file: Path, demo: bool) -> None:
    """Save the database, attachments and keys in a new ZIP file."""
    from paperclip.operations import archive
    from paperclip.stack import prepare, schema

    if file.exists():
        raise StackError(f"{file} already exists; choose a new name.")
    processes.exit_on_signals(code=1)
    with environment.instance(demo=demo), prepare.connected():
        from paperclip.operations.keys import WRONG_KEY, try_sealed_values

        if not schema.applied_migrations():
            raise StackError("The database is empty; set the PAPERCLIP_DATA_DIR or DATABASE_URL that the server uses.")
        with Meter() as meter:
            missing = archive.write_archive(file, archive.keys_in_use(), with_files=True, progress=meter)
        if missing:
            raise StackError(
                f"Wrote {file}, but without {len(missing)} attachments that the storage lacks, such as {missing[0]}; "
                "if the server uses S3, set PAPERCLIP_S3_BUCKET here too."
            )
        if not schema.drift().problem and not all(try_sealed_values()):
            raise StackError(f"Wrote {file}, but its encryption key does not open every stored secret. {WRONG_KEY}")
    processes.say(f"Wrote {file} ({file.stat().st_size / 2**20:,.1f} MB). It holds the keys, so keep it private.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace a database that is not empty, after a safety copy of it.")
@demo_option
def restore(file: Path, replace: bool, demo: bool) -> None:
    """Put a backup back, with Paperclip stopped."""
    from paperclip.operations import archive, restoring
    from paperclip.stack import prepare

    processes.exit_on_signals(code=1)
    with Meter() as meter:
        meter("Checking the backup", 0, 0)
        manifest = archive.verify(file)
    data = environment.open_data_dir(demo=demo)
    earlier_keys = {name: key for name in KEY_VARIABLES if (key := data.stored_key(name))}
    with environment.keep_stopped(data), environment.provide(data), prepare.connected(), Meter() as meter:
        restoring.restore(file, manifest, replace=replace, earlier_keys=earlier_keys, progress=meter)
    processes.say(f"Restored the backup of {manifest.created_at}.")


@click.command()
@demo_option
def doctor(demo: bool) -> None:
    """Try each part, and show what fails. Exits with 1 if any does."""
    from paperclip.operations.checks import CHECKS
    from paperclip.operations.doctor import admit, examine

    has_failed = False
    with ExitStack() as stack:
        for name, level, message in examine(admit(stack, demo=demo), CHECKS):
            click.echo(f"{click.style(f'{level:8}', fg=COLOURS[level])}{name:12}{logs.scrub(message)}")
            has_failed |= level == "error"
    sys.exit(int(has_failed))
