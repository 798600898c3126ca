"""Moving companies and tasks in and out."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agents.errors import Refusal
from paperclip.cli.access import demo_option, owner
from paperclip.cli.meter import Meter
from paperclip.stack import processes

if TYPE_CHECKING:
    from agents.actor import Actor
    from agents.models import Company
    from paperclip.transfer.report import Remarks

SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx")
company_option = click.option("--company", metavar="PREFIX", help="Its prefix or name. Needed if there are several.")


@contextmanager
def as_owner(*, demo: bool) -> Iterator["Actor"]:
    with owner(demo=demo) as user:
        # Imported late, here and below: `up` shares this command line and must stay free of Django.
        from agents.actor import Actor

        try:
            yield Actor(user=user)
        except Refusal as refusal:
            raise click.ClickException(printable(refusal.message)) from None
        except BrokenPipeError:
            raise  # as under `| head`, which Click ends quietly
        except OSError as error:
            raise click.ClickException(str(error)) from None


def printable(text: object) -> str:
    """A package's text must not steer the terminal."""
    return "".join(char if char.isprintable() else " " for char in str(text))


def say(text: object, *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def say_notes(notes: "Remarks", heading: str, *, in_full: bool = False) -> None:
    if remarks := notes.all():
        click.echo(f"\n{heading}:")
    for remark in remarks:
        say(f"- {', '.join(remark.subjects)}: {remark.message}" if in_full else f"- {remark}")


def company_named(ref: str | None) -> "Company":
    from agents.models import Company

    companies = list(Company.objects.order_by("task_prefix"))
    by_prefix = [one for one in companies if ref is None or one.task_prefix == ref.upper()]
    found = by_prefix or [one for one in companies if one.name.casefold() == (ref or "").casefold()]
    if len(found) == 1:
        return found[0]
    known = ", ".join(f"{one.task_prefix} ({printable(one.name)})" for one in companies)
    raise click.UsageError(f"Choose a company with --company: {known}." if known else "There is no company yet.")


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
    with as_owner(demo=demo) as actor:
        if is_sheet:
            import_sheet(actor, path, company_named(company), dry_run=dry_run, verbose=verbose)
        else:
            import_package(actor, path, name, dry_run=dry_run, verbose=verbose)


def import_package(actor: "Actor", path: Path, name: str, *, dry_run: bool, verbose: bool) -> None:
    from paperclip.transfer.arrival import Options
    from paperclip.transfer.files import read_archive, read_folder
    from paperclip.transfer.importing import import_company

    with Meter() as meter, ExitStack() as stack:
        meter("Listing the package", 0, 0)
        members = read_folder(path) if path.is_dir() else read_archive(stack.enter_context(path.open("rb")))
        options = Options(name, is_preview=dry_run, progress=meter)
        report = import_company(actor=actor, members=members, options=options).report
    company = report.company
    say(f"{'Would import' if dry_run else 'Imported'} {company.name} ({company.task_prefix}): {report.summary}.")
    say_notes(report.notes, "Left out, adjusted or to be checked", in_full=verbose)
    closing = f"Its agents are paused. Check them, then resume them at {company.get_absolute_url()}agents."
    click.echo("\nNothing was changed." if dry_run else f"\n{closing}")


def import_sheet(actor: "Actor", path: Path, company: "Company", *, dry_run: bool, verbose: bool) -> None:
    from paperclip.transfer.task_import import import_tasks

    with Meter() as meter, path.open("rb") as file:
        report = import_tasks(actor=actor, company_id=company.id, file=file, is_preview=dry_run, progress=meter)
    for row, message in report.mistakes:
        say(f"{row}: {message}", err=True)
    if report.mistakes:
        raise click.ClickException("Nothing was imported. Correct these rows, and try again.")
    say(f"{'Would add' if dry_run else 'Added'} {report.summary} to {company.name}.")
    shown = report.tasks if verbose else report.first_tasks
    for _, task in shown:
        who = task.assignee_agent or task.assignee_user or "nobody"
        say(f"  {task.identifier:<10} {task.status:<9} {task.priority:<8} {task.title} ({who})")
    if more := len(report.tasks) - len(shown):
        say(f"  and {more:,} more")
    say_notes(report.notes, "Left out or adjusted", in_full=verbose)


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@company_option
@demo_option
def export(file: Path | None, company: str | None, demo: bool) -> None:
    """Write a company to a zip, without its secrets."""
    processes.exit_on_signals(code=1)
    with as_owner(demo=demo) as actor:
        from paperclip.operations.archive import drafting
        from paperclip.transfer.exporting import export_company

        package = export_company(actor=actor, company_id=company_named(company).id)
        file = file or Path(f"{package.name}.zip")
        if file.exists():
            raise click.ClickException(f"{file} exists already. Name another file.")
        with Meter() as meter, drafting(file) as out:
            package.write_zip(out, meter)
        say(f"Wrote {file}.")
        say_notes(package.notes, "Left out")
