"""Tells an outage of ours from an agent's own failure, so that breakers count only the second."""

import dataclasses

from agents.models import Run, RunStatus
from agents.outcome import LEASE_LOST, Outcome
from paperclip.heartbeats.api_monitor import api_monitor

OUR_FAULTS = (LEASE_LOST.error_code, "outage")
# After so many in a row the agent is probably their cause, as when it uses up the machine's memory.
MAX_EXCUSES = 10


def mark_if_outage(outcome: Outcome, started: float) -> Outcome:
    """A failure is ours if the API was down at some time in the run."""
    if outcome.status != RunStatus.FAILED or outcome.error_code in OUR_FAULTS:
        return outcome
    api_monitor.check()
    if api_monitor.last_outage < started:
        return outcome
    return dataclasses.replace(
        outcome, error_code="outage", error=f"{outcome.error} Paperclip was down during the run."
    )


def is_excused(run: Run, outcome: Outcome) -> bool:
    """A remote run keeps its own lease, so losing it is the agent's doing."""
    if run.remote or outcome.error_code not in OUR_FAULTS:
        return False
    earlier = Run.objects.filter(agent_id=run.agent_id).exclude(id=run.id).order_by("-created_at")
    codes = earlier.values_list("error_code", flat=True)[:MAX_EXCUSES]
    return sum(code in OUR_FAULTS for code in codes) < MAX_EXCUSES
