"""Tells an outage of ours from an agent's own failure, so that breakers count only the second."""

import dataclasses
import math
import time

import httpx
from django.conf import settings

from agents.models import Run, RunStatus
from paperclip.heartbeats.outcome import LEASE_LOST, Outcome

OUR_FAULTS = (LEASE_LOST.error_code, "outage")
# After so many in a row the agent is probably their cause, as when it uses up the machine's memory.
MOST_EXCUSES = 10


class ApiMonitor:
    """Whether agents on this machine can use the API. Until a worker starts it, it assumes so."""

    def __init__(self) -> None:
        self.client: httpx.Client | None = None
        self.is_down = self.has_answered = False
        self.last_outage = -math.inf

    def start(self) -> None:
        # It sends no credential, and agents may trust a certificate authority that we do not know.
        self.client = httpx.Client(timeout=5, trust_env=False, verify=False, headers={"Connection": "close"})
        self.is_down = True

    def look(self) -> None:
        if self.client is None:
            return
        try:
            reply = self.client.get(f"{settings.API_URL}/api/health")
            # Agents need no Redis, without which the reply is also 503.
            self.is_down = reply.is_server_error and not reply.json()["checks"]["database"]
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            self.is_down = True
        if not self.is_down:
            self.has_answered = True
        elif self.has_answered:
            self.last_outage = time.monotonic()


api_monitor = ApiMonitor()


def blame(outcome: Outcome, started: float) -> Outcome:
    """A failure is ours if the API was down at some time in the run."""
    if outcome.status != RunStatus.FAILED or outcome.error_code in OUR_FAULTS:
        return outcome
    api_monitor.look()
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
    codes = earlier.values_list("error_code", flat=True)[:MOST_EXCUSES]
    return sum(code in OUR_FAULTS for code in codes) < MOST_EXCUSES
