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
from paperclip.adapters.run_context import Watch
from paperclip.heartbeats.admission import Admitted, admit, claim_queued
from paperclip.heartbeats.outcome import blame
from paperclip.heartbeats.settling import settle
from paperclip.lib.db.connections import release_connection
from paperclip.lib.errors import Refusal
from paperclip.lib.jobs import shutting_down

logger = logging.getLogger(__name__)


def beat(agent_id: uuid.UUID) -> None:
    while not shutting_down.is_set() and isinstance(admitted := admit(agent_id), Admitted):
        attend(admitted)


def run_queued(run_id: uuid.UUID) -> None:
    if not shutting_down.is_set() and (admitted := claim_queued(run_id)):
        attend(admitted)
        beat(admitted.run.agent_id)


def attend(admitted: Admitted) -> None:
    watch = Watch(admitted.run, admitted.token, admitted.inbox)
    release_connection()
    try:
        outcome = adapter_for(watch.agent.adapter_type).run(watch)
    except Refusal as refusal:
        outcome = failure(refusal.code, refusal.message)
    except Exception as error:
        logger.error("The adapter of run %s crashed\n%s", watch.run.id, watch.mask.apply(traceback.format_exc()))
        outcome = failure("adapter_crashed", f"The adapter crashed: {error}")
    if outcome is not LEFT_OPEN:
        record_ending(watch, blame(outcome, watch.started))


def record_ending(watch: Watch, outcome: Outcome) -> None:
    """If the database stays away for a whole lease, the sweep settles the run instead."""
    watch.log.close()
    outcome = dataclasses.replace(outcome, error=watch.mask.apply(outcome.error))
    excerpts = {f"{stream}_excerpt": watch.log.excerpt(stream) for stream in ("stdout", "stderr")}
    deadline = time.monotonic() + Run.LEASE.total_seconds()
    while True:
        try:
            watch.flush()
            settle(watch.run, dataclasses.replace(outcome, **excerpts))  # type: ignore[arg-type]
            return
        except (OperationalError, InterfaceError):
            if time.monotonic() > deadline or shutting_down.is_set():
                raise
            release_connection()
            time.sleep(1)
