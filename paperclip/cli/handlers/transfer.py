"""Importing and exporting, with the report as text for a terminal."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from agents.actor import Actor
from agents.models import Company
from agents.services.credentials import ensure_owner
from paperclip.cli.progress import ProgressMeter
from paperclip.lib.errors import Refusal
from paperclip.maintenance.backup import atomic_file
from paperclip.transfer.csv.importing import import_tasks
from paperclip.transfer.exporting.company import export_company
from paperclip.transfer.importing.company import import_company
from paperclip.transfer.importing.context import ImportOptions
from paperclip.transfer.packages.files import read_archive, read_folder
from paperclip.transfer.report import Notes


@contextmanager
def as_owner() -> Iterator[Actor]:
    try:
        yield Actor(user=ensure_owner())
    except Refusal as refusal:
        raise click.ClickException(printable(refusal.message)) from None
    except BrokenPipeError:
        raise  # Click ends quietly on this, as under `| head`.
    except OSError as error:
        raise click.ClickException(str(error)) from None


def export_package(file: Path | None, company: str | None) -> None:
    with as_owner() as actor:
        package = export_company(actor=actor, company_id=company_named(company).id)
        file = file or Path(f"{package.name}.zip")
        if file.exists():
            raise click.ClickException(f"{file} exists already. Name another file.")
        with ProgressMeter() as meter, atomic_file(file) as out:
            package.write_zip(out, meter)
        print_line(f"Wrote {file}.")
        print_notes(package.notes, "Left out")


def printable(text: object) -> str:
    """Replace control characters, so that text from a package cannot send commands to the terminal."""
    return "".join(char if char.isprintable() else " " for char in str(text))


def print_line(text: object, *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def print_notes(notes: Notes, heading: str, *, in_full: bool = False) -> None:
    if all_notes := notes.all():
        click.echo(f"\n{heading}:")
    for note in all_notes:
        print_line(f"- {', '.join(note.subjects)}: {note.message}" if in_full else f"- {note}")


def company_named(ref: str | None) -> Company:

    companies = list(Company.objects.order_by("task_prefix"))
    by_prefix = [one for one in companies if ref is None or one.task_prefix == ref.upper()]
    found = by_prefix or [one for one in companies if one.name.casefold() == (ref or "").casefold()]
    if len(found) == 1:
        return found[0]
    known = ", ".join(f"{one.task_prefix} ({printable(one.name)})" for one in companies)
    raise click.UsageError(f"Choose a company with --company: {known}." if known else "There is no company yet.")


def import_package(actor: Actor, path: Path, name: str, *, dry_run: bool, verbose: bool) -> None:

    with ProgressMeter() as meter, ExitStack() as stack:
        meter("Listing the package", 0, 0)
        members = read_folder(path) if path.is_dir() else read_archive(stack.enter_context(path.open("rb")))
        options = ImportOptions(name, is_preview=dry_run, progress=meter)
        report = import_company(actor=actor, members=members, options=options).report
    company = report.company
    print_line(f"{'Would import' if dry_run else 'Imported'} {company.name} ({company.task_prefix}): {report.summary}.")
    print_notes(report.notes, "Left out, adjusted or to be checked", in_full=verbose)
    closing = f"Its agents are paused. Check them, then resume them at {company.get_absolute_url()}agents."
    click.echo("\nNothing was changed." if dry_run else f"\n{closing}")


def import_sheet(actor: Actor, path: Path, ref: str | None, *, dry_run: bool, verbose: bool) -> None:
    company = company_named(ref)

    with ProgressMeter() as meter, path.open("rb") as file:
        report = import_tasks(actor=actor, company_id=company.id, file=file, is_preview=dry_run, progress=meter)
    for row, message in report.mistakes:
        print_line(f"{row}: {message}", err=True)
    if report.mistakes:
        raise click.ClickException("Nothing was imported. Correct these rows, and try again.")
    print_line(f"{'Would add' if dry_run else 'Added'} {report.summary} to {company.name}.")
    shown = report.tasks if verbose else report.first_tasks
    for _, task in shown:
        who = task.assignee_agent or task.assignee_user or "nobody"
        print_line(f"  {task.identifier:<10} {task.status:<9} {task.priority:<8} {task.title} ({who})")
    if more := len(report.tasks) - len(shown):
        print_line(f"  and {more:,} more")
    print_notes(report.notes, "Left out or adjusted", in_full=verbose)
