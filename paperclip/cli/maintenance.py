"""`paperclip backup`, `paperclip restore` and `paperclip doctor`."""

import sys
from pathlib import Path

import click

from paperclip.cli import handlers

demo_option = click.option("--demo", is_flag=True, help="Use the demo's data directory.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@demo_option
def backup(file: Path, demo: bool) -> None:
    """Save the database, attachments and keys in a new ZIP file."""

    handlers.backup.make_backup(file, demo=demo)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace a database that is not empty, after a safety copy of it.")
@demo_option
def restore(file: Path, replace: bool, demo: bool) -> None:
    """Put a backup back, with Paperclip stopped."""

    handlers.backup.restore_backup(file, replace=replace, demo=demo)


@click.command()
@demo_option
def doctor(demo: bool) -> None:
    """Try each part, and show what fails. Exits with 1 if any does."""

    sys.exit(0 if handlers.doctor.report(demo=demo) else 1)
