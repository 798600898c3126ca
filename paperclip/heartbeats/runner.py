"""One heartbeat, on a worker thread: admit, run the adapter, settle, and go on while work remains."""

import dataclasses
import logging
import time
import traceback
import uuid

from django.db import InterfaceError, OperationalError

from agents.models import Run
from agents.outcome import LEFT_OPEN, Outcome, failure
from paperclip.adapters.registry import adapter_for
from paperclip.adapters.run_context import RunContext
from paperclip.heartbeats.admission import Admitted, admit, claim_queued
from paperclip.heartbeats.outcome import mark_if_outage
from paperclip.heartbeats.settling import settle
from paperclip.lib.db.connections import release_connection
from paperclip.lib.errors import Refusal
from paperclip.lib.jobs import shutting_down

logger = logging.getLogger(__name__)


def run_heartbeats(agent_id: uuid.UUID) -> None:
    while not shutting_down.is_set() and isinstance(admitted := admit(agent_id), Admitted):
        execute_run(admitted)


def run_queued(run_id: uuid.UUID) -> None:
    if not shutting_down.is_set() and (admitted := claim_queued(run_id)):
        execute_run(admitted)
        run_heartbeats(admitted.run.agent_id)


def execute_run(admitted: Admitted) -> None:
    context = RunContext(admitted.run, admitted.token, admitted.inbox)
    release_connection()
    try:
        outcome = adapter_for(context.agent.adapter_type).run(context)
    except Refusal as refusal:
        outcome = failure(refusal.code, refusal.message)
    except Exception as error:
        logger.error("The adapter of run %s crashed\n%s", context.run.id, context.mask.apply(traceback.format_exc()))
        outcome = failure("adapter_crashed", f"The adapter crashed: {error}")
    if outcome is not LEFT_OPEN:
        record_ending(context, mark_if_outage(outcome, context.started))


def record_ending(context: RunContext, outcome: Outcome) -> None:
    """Settle the run, with retries. If the database is down for a whole lease, the sweep settles the run instead."""
    context.log.close()
    refusals = [one for one in context.refusals if context.mask.apply(one["value"]) == one["value"]]
    outcome = dataclasses.replace(outcome, error=context.mask.apply(outcome.error), refusals=refusals)
    excerpts = {f"{stream}_excerpt": context.log.excerpt(stream) for stream in ("stdout", "stderr")}
    deadline = time.monotonic() + Run.LEASE.total_seconds()
    while True:
        try:
            context.flush()
            settle(context.run, dataclasses.replace(outcome, **excerpts))  # type: ignore[arg-type]
            return
        except (OperationalError, InterfaceError):
            if time.monotonic() > deadline or shutting_down.is_set():
                raise
            release_connection()
            time.sleep(1)
