"""Ends a run. Every kind of ending goes through `settle`, in one transaction."""

import dataclasses

from django.utils import timezone

from agents.models import Run, RunStatus
from agents.outcome import Outcome
from agents.services.runs import lock_run
from paperclip.costs.ledger import book_meter
from paperclip.heartbeats.outcome import EXCUSED, is_excused
from paperclip.heartbeats.pacing import (
    plan_next_run,
)
from paperclip.lib.db.locking import in_transaction
from tasks.services.run_ending import RunEnding, free_tasks


@in_transaction
def settle(run: Run, outcome: Outcome, *, process_gone: bool = True) -> Run:
    """Free the run's tasks, revoke its token and decide when the agent runs next. Only the first ending counts.

    While its process may still be alive the run keeps its lease, so that no other can start.
    """
    run = lock_run(run)
    if process_gone or run.remote or run.status == RunStatus.QUEUED:
        run.lease_expires_at = None
    if run.has_ended:
        run.stdout_excerpt = outcome.stdout_excerpt or run.stdout_excerpt
        run.stderr_excerpt = outcome.stderr_excerpt or run.stderr_excerpt
        run.refusals = outcome.refusals or run.refusals
    else:
        run.set(**dataclasses.asdict(outcome), finished_at=timezone.now(), token_hash=None)
        judged = EXCUSED if is_excused(run, outcome) else outcome
        run.silent = free_tasks(run, RunEnding(silence_report(run), judged.failed, judged.counts))
        plan_next_run(run, judged)
    if run.lease_expires_at is None:
        # This waits for the lease to end, because a process that is being stopped may still report usage.
        book_meter(run)
    run.save_changes()
    return run


def silence_report(run: Run) -> str:
    report = f"{run.agent} left no comment before its run ended ({run.get_status_display().lower()}). {run.error}"
    output = "\n".join(part.strip() for part in (run.stdout_excerpt, run.stderr_excerpt) if part.strip())
    quoted = "\n".join(f"    {line}" for line in output.splitlines())
    return f"{report.strip()}\n\nIts last output:\n\n{quoted}" if output else report.strip()
