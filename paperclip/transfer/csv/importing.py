"""Adding the tasks of a CSV file to a company: all of them, or none."""

import uuid
from dataclasses import dataclass, field
from typing import IO

from django.db import transaction

from agents.actor import Actor, service
from agents.models import Company
from agents.services.activity import record
from agents.services.wakes import wake
from paperclip.lib.db.locking import advisory_lock
from paperclip.lib.progress import Progress, no_progress
from paperclip.transfer.csv.reading import Row, read_sheet
from paperclip.transfer.csv.rows import RowReader
from paperclip.transfer.report import Notes, Report
from tasks.events import queue_creation_events
from tasks.models import OPEN, Task
from tasks.services.bulk_creation import TaskBatchCreator
from tasks.services.creation import reserve_numbers

SHOWN = 50


@dataclass
class SheetReport(Report):
    tasks: list[tuple[str, Task]] = field(default_factory=list)  # each with its row
    mistakes: list[tuple[str, str]] = field(default_factory=list)

    def report_error(self, row: str, message: str) -> None:
        self.mistakes.append((row, message))

    @property
    def first_tasks(self) -> list[tuple[str, Task]]:
        return self.tasks[:SHOWN]


def import_tasks(
    *, actor: Actor, company_id: uuid.UUID, file: IO[bytes], is_preview: bool = False, progress: Progress = no_progress
) -> SheetReport:
    """If the report has mistakes, nothing was changed."""
    company = actor.get(Company, company_id)
    actor.require_admin(company_id, "import tasks")
    notes = Notes()
    rows = read_sheet(file, notes)
    report = add_rows(actor=actor, company=company, rows=rows, numbers=None, progress=progress)
    note_duplicate_titles(report, notes)
    if not is_preview and not report.mistakes and report.tasks:
        # The numbers are reserved in a separate transaction. Otherwise nobody could create a task or book a cost until
        # the import ended.
        numbers = reserve_numbers(company.id, len(report.tasks))
        report = add_rows(actor=actor, company=company, rows=rows, numbers=numbers, progress=progress)
    report.is_preview = is_preview or bool(report.mistakes)
    report.notes.subjects = notes.subjects | report.notes.subjects
    return report


def note_duplicate_titles(report: SheetReport, notes: Notes) -> None:
    """Note each title that an open task already has. That is allowed, but usually means a repeated import."""
    open_tasks = report.company.tasks.filter(status__in=OPEN, title__in={task.title for _, task in report.tasks})
    taken = set(open_tasks.values_list("title", flat=True))
    for row, task in report.tasks:
        if task.title in taken:
            notes.add(row, "An open task already has this title. This row makes a second one.")


@service
def add_rows(
    *, actor: Actor, company: Company, rows: list[Row], numbers: range | None, progress: Progress
) -> SheetReport:
    """Create the rows' tasks. Without `numbers`, only check the rows and roll back."""
    report = SheetReport(company, is_preview=numbers is None)
    if numbers is None:
        advisory_lock("task previews")  # all previews use the same temporary identifiers
    with transaction.atomic():
        reader = RowReader(report, rows, report.report_error)
        drafts = []
        for place, (row, draft) in enumerate(reader.rows):
            draft.number = numbers[place] if numbers else 2**31 - 1 - place
            draft.identifier = f"{company.task_prefix}-{draft.number}" if numbers else str(row)
            drafts.append(reader.fill(row, draft))
            progress("Reading rows", place + 1, len(reader.rows))
        batch = TaskBatchCreator(actor, company, drafts, report.notes.add, report.report_error, progress)
        tasks = batch.add("Adding tasks" if numbers else "Checking tasks", only_checking=not numbers)
        report.tasks = [(draft.subject, task) for draft, task in zip(drafts, tasks, strict=True)]
        report.counts["task"] = len(tasks)
        report.mistakes.sort(key=lambda mistake: (len(mistake[0]), mistake[0]))
        if numbers and not report.mistakes:
            record_and_wake(actor, report, tasks)
        else:
            transaction.set_rollback(True)
    return report


def record_and_wake(actor: Actor, report: Report, tasks: list[Task]) -> None:
    """Record the import, and wake each agent that has new work only once, however many tasks it got."""
    record(actor, "company.tasks_imported", report.company, note=report.summary)
    for task in tasks:
        queue_creation_events(task, actor)
    for agent in {task.waiting_agent for task in tasks if task.waiting_agent}:
        wake(agent, "issue_assigned", by=actor)
