"""Deciding a run's outcome. An outage of ours is told from an agent's failure, since breakers count only that.

Adapters in other packages import `Outcome`, `SUCCESS` and `failure` from here.
"""

import dataclasses

from agents.models import Run, RunStatus
from agents.outcome import LEASE_LOST, SUCCESS, Outcome, failure
from paperclip.heartbeats.api_monitor import api_monitor

OUR_FAULTS = (LEASE_LOST.error_code, "outage")
# After this many in a row, the agent is probably the cause, as when it uses up the machine's memory.
MAX_EXCUSES = 10
# This is treated like a shutdown: no breaker counts it, and the agent does not back off.
EXCUSED = Outcome(RunStatus.INTERRUPTED)
NEVER_STARTED = Outcome(RunStatus.INTERRUPTED, "never_started", "No worker picked the run up.")


def reported_outcome(status: str, error: str) -> Outcome:
    """Return the outcome of a run that its agent has finished itself."""
    if status == RunStatus.SUCCEEDED:
        return SUCCESS
    return failure("agent_failed", error or "The agent reported a failure.")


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
