"""Runs a project's check command on a clean checkout of one commit, in the sandbox, with no token and no secret."""

import contextlib
import time
from datetime import datetime, timedelta

from django.db import DatabaseError
from django.utils import timezone

from paperclip.delivery.commands import run_commands
from paperclip.delivery.work import Work, ticket_of
from paperclip.lib.db.connections import release_connection
from paperclip.lib.text import digest
from paperclip.secrets.masking import MaskedStream
from paperclip.workspaces import progress
from paperclip.workspaces.progress import Stopped
from paperclip.workspaces.setup import ending_of, quoted_end
from tasks.models import Check, CheckStatus, TaskBranch
from tasks.services import gates

KEPT_OUTPUT, MAX_OUTPUT = 64 * 1024, 64 * 2**20
SAVE_OUTPUT_EVERY_SEC = 1
# A target that has just failed is not checked again for each task that asks.
FAILURE_KNOWN_FOR = timedelta(minutes=10)
SILENT_FOR = timedelta(minutes=1)
COMMAND_NOT_FOUND = 127


def subject_of(work: Work, commit: str) -> str:
    project, tree = work.project, work.mirror.git("rev-parse", f"{commit}^{{tree}}")
    commands = (
        project.setup_command,
        project.check_command,
        project.private_values.get("env"),
        project.allowed_domains,
    )
    return digest(str(project.id), work.mirror.repository.folder, tree, commands)


def known_result(work: Work, commit: str, failures_since: datetime | None = None) -> Check | None:
    """Return a check of the same files that passed. With `failures_since`, a later one that failed comes first."""
    checks = Check.objects.filter(subject=subject_of(work, commit), finished_at__isnull=False)
    ended = checks.exclude(status=CheckStatus.INTERRUPTED).order_by("-created_at")
    latest = ended.first() if failures_since else None
    if latest and failures_since and latest.created_at >= failures_since:
        return latest
    return ended.filter(status=CheckStatus.PASSED).first()


def check_commit(work: Work, commit: str, trusted: str, branches: list[TaskBranch]) -> Check:
    """Return the commit's check, and show it on these tasks. Files that have passed are not checked again."""
    if known := known_result(work, commit):
        show(known, branches)
        return known
    check = run_check(work, commit, trusted, branches)
    # Set-up uses the network, so one failure says little.
    return run_check(work, commit, trusted, branches) if check.status == CheckStatus.SETUP_FAILED else check


def check_base(work: Work, base: str, trusted: str, failed: Check, branch: TaskBranch) -> Check:
    """Check what a failed commit was built on, to learn whose fault it is."""
    since = max(timezone.now() - FAILURE_KNOWN_FOR, branch.retried_at or branch.created_at - FAILURE_KNOWN_FOR)
    known = known_result(work, base, since)
    # A failed set-up, a missing program, or a command that never started or ended may come from the machine.
    # An earlier pass does not rule that out.
    may_be_machine = failed.status == CheckStatus.SETUP_FAILED or failed.exit_code in (COMMAND_NOT_FOUND, None)
    if known and not (known.has_passed and may_be_machine):
        return known
    return run_check(work, base, trusted, [])


def show(check: Check, branches: list[TaskBranch]) -> None:
    for branch in branches:
        gates.show_check(ticket_of(branch), check)


class LiveOutput:
    """Keeps the end of a check's output in its row, where pages read it."""

    def __init__(self, check: Check, work: Work) -> None:
        self.check, self.masked = check, MaskedStream(work.source.mask)
        self.saved, self.size = 0.0, 0

    def write(self, text: str) -> None:
        self.size += len(text)
        # Only the end is kept, so a flood is not masked in full. What is masked starts well before what is kept.
        shown = self.masked.feed(text[-2 * KEPT_OUTPUT :])
        self.check.output = (self.check.output + shown.replace("\0", ""))[-KEPT_OUTPUT:]

    def save(self) -> None:
        if time.monotonic() - self.saved >= SAVE_OUTPUT_EVERY_SEC:
            self.saved, self.check.updated_at = time.monotonic(), timezone.now()
            with contextlib.suppress(DatabaseError):
                self.check.save_changes()
            release_connection()


def run_check(work: Work, commit: str, trusted: str, branches: list[TaskBranch]) -> Check:
    work.lease.take_slot()
    project = work.project
    check = Check(company_id=project.company_id, project=project, commit=commit, subject=subject_of(work, commit))
    check.is_of_target = commit == trusted
    check.insert()
    show(check, branches)
    output = LiveOutput(check, work)

    def must_stop() -> bool:
        output.save()
        return work.lease.must_stop() or output.size > MAX_OUTPUT

    try:
        release_connection()
        failure, result = progress.watch(
            lambda: run_commands(work, commit, trusted), on_text=output.write, must_stop=must_stop
        )
        check.set(status=CheckStatus.PASSED if result.succeeded else failure, exit_code=result.returncode)
        check.ending = "" if result.succeeded else ending_of(result)[:200]
    except Stopped:
        if output.size <= MAX_OUTPUT:
            raise
        check.set(status=CheckStatus.FAILED, ending=f"It was stopped after it had printed {MAX_OUTPUT // 2**20} MB.")
    finally:
        status = CheckStatus.INTERRUPTED if check.status == CheckStatus.RUNNING else check.status
        check.set(status=status, finished_at=timezone.now(), output=check.output + output.masked.close())
        gates.record_check(check, [branch.task_id for branch in branches])
    work.confirm()
    return check


def describe_failure(check: Check) -> str:
    what = "Set-up failed" if check.status == CheckStatus.SETUP_FAILED else "The check failed"
    missing = " A command was not found." * (check.exit_code == COMMAND_NOT_FOUND)
    return f"{what}. {check.ending}{missing} The end of its output:\n\n{quoted_end(check.output)}"


def mark_abandoned_checks() -> None:
    """A running check saves its output every second, so one that is silent has lost its worker."""
    silent = Check.objects.filter(status=CheckStatus.RUNNING, updated_at__lt=timezone.now() - SILENT_FOR)
    silent.update(status=CheckStatus.INTERRUPTED, finished_at=timezone.now())
