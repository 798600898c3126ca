"""Separates Paperclip's outages from an agent's own failures, so that breakers count only the agent's failures."""

import dataclasses

from agents.models import Run, RunStatus
from agents.outcome import LEASE_LOST, Outcome
from paperclip.heartbeats.api_monitor import api_monitor

OUR_FAULTS = (LEASE_LOST.error_code, "outage")
# After this many in a row, the agent is probably the cause, as when it uses up the machine's memory.
MAX_EXCUSES = 10


def mark_if_outage(outcome: Outcome, started: float) -> Outcome:
    """Mark a failure as an outage if the API was down at some time during the run."""
    if outcome.status != RunStatus.FAILED or outcome.error_code in OUR_FAULTS:
        return outcome
    api_monitor.check()
    if api_monitor.last_outage < started:
        return outcome
    return dataclasses.replace(
        outcome, error_code="outage", error=f"{outcome.error} Paperclip was down during the run."
    )


def is_excused(run: Run, outcome: Outcome) -> bool:
    """Return whether Paperclip caused the failure.

    A remote run renews its own lease, so losing it is the agent's fault.
    """
    if run.remote or outcome.error_code not in OUR_FAULTS:
        return False
    earlier = Run.objects.filter(agent_id=run.agent_id).exclude(id=run.id).order_by("-created_at")
    codes = earlier.values_list("error_code", flat=True)[:MAX_EXCUSES]
    return sum(code in OUR_FAULTS for code in codes) < MAX_EXCUSES
