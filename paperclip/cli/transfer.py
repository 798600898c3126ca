"""`paperclip import` and `paperclip export`."""

from pathlib import Path

import click

from paperclip.cli import handlers
from paperclip.cli.access import demo_option
from paperclip.stack import processes

SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx")
company_option = click.option("--company", metavar="PREFIX", help="Its prefix or name. Needed if there are several.")


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option("--name", default="", help="The new company's name, in place of the package's.")
@company_option
@click.option("--verbose", "-v", is_flag=True, help="List everything, where the report would say “and 12 more”.")
@demo_option
def import_(path: Path, dry_run: bool, name: str, company: str | None, verbose: bool, demo: bool) -> None:
    """Make a company from a package, or add tasks from CSV.

    A package is a folder, a zip or an export in JSON.
    """
    is_sheet = path.is_file() and path.suffix.lower() in SHEET_SUFFIXES
    if company and not is_sheet:
        raise click.UsageError("--company is for a .csv file of tasks. A package always makes a new company.")
    with handlers.database.opened(demo=demo), handlers.transfer.as_owner() as actor:
        if is_sheet:
            handlers.transfer.import_sheet(actor, path, company, dry_run=dry_run, verbose=verbose)
        else:
            handlers.transfer.import_package(actor, path, name, dry_run=dry_run, verbose=verbose)


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@company_option
@demo_option
def export(file: Path | None, company: str | None, demo: bool) -> None:
    """Write a company to a zip, without its secrets."""
    processes.exit_on_signals(code=1)
    with handlers.database.opened(demo=demo):
        handlers.transfer.export_package(file, company)
