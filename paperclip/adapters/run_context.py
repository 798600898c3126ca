"""What a worker keeps for a live run: the lease, the log, and the reasons to stop the run."""

import logging
import time

from django.db import DatabaseError
from django.utils import timezone

from agents.models import Run, RunStatus
from agents.outcome import LEASE_LOST, SHUTDOWN, Outcome
from paperclip.adapters.run_log import RunLog
from paperclip.costs.metering import record_usage
from paperclip.costs.usage import Usage
from paperclip.lib.db.connections import release_connection
from paperclip.lib.jobs import shutting_down
from paperclip.sandbox.refusals import Refusal
from paperclip.secrets.keyring import Keyring
from tasks.queries.inbox import InboxItem

logger = logging.getLogger(__name__)

CHECK_IN_SEC = 1.0
# The margin leaves time for one more database timeout, and then for the kill, before the lease runs out.
GIVE_UP_AFTER_SEC = Run.LEASE.total_seconds() - 8
ENDED_ELSEWHERE = Outcome(RunStatus.CANCELLED, "cancelled", "The run was ended from outside.")


class RunContext:
    """The state of one run. An adapter calls `check` a few times a second, until all that it started has ended."""

    def __init__(self, run: Run, token: str, inbox: list[InboxItem]) -> None:
        self.run, self.agent = run, run.agent
        self.token, self.inbox = token, inbox
        self.keyring = Keyring(self.agent)
        self.mask = self.keyring.mask(self.token)
        self.log = RunLog(self.run, mask=self.mask)
        self.started = self.checked_in = self.renewed = time.monotonic()
        self.timeout_sec = float("inf")
        self.stop: Outcome | None = None
        self.allowance_micros = self.run.allowance_micros
        self.usages: dict[tuple[str, str], Usage] = {}
        self.has_unsaved_usage = False
        self.refusals: list[Refusal] = []

    def add_refusals(self, refusals: list[Refusal]) -> None:
        self.refusals += [refusal for refusal in refusals if refusal not in self.refusals]

    def report(self, usage: Usage) -> None:
        """Record this run's total so far for one model. It is stored at once, so that a killed run keeps it."""
        if self.usages.get((usage.provider, usage.model)) != usage:
            self.usages[usage.provider, usage.model], self.has_unsaved_usage = usage, True
            self.check_in()

    def flush(self) -> None:
        self.log.flush()
        if self.has_unsaved_usage:
            crossed = record_usage(self.run, list(self.usages.values()))
            self.stop, self.has_unsaved_usage = self.stop or crossed, False

    def check(self) -> Outcome | None:
        """Return the reason why the run must stop, or None. Also renews the lease when that is due."""
        now = time.monotonic()
        if now - self.checked_in >= CHECK_IN_SEC:
            self.check_in()
        if time.monotonic() - self.renewed > GIVE_UP_AFTER_SEC:
            self.stop = LEASE_LOST
        elif self.stop is None and shutting_down.is_set():
            self.stop = SHUTDOWN
        elif self.stop is None and now - self.started > self.timeout_sec:
            self.stop = Outcome(RunStatus.TIMED_OUT, "timeout", f"It was stopped after {self.timeout_sec:g} seconds.")
        return self.stop

    def check_in(self) -> None:
        asked, now = time.monotonic(), timezone.now()
        leased = Run.objects.filter(id=self.run.id, lease_expires_at__gt=now)
        try:
            if leased.filter(status=RunStatus.RUNNING).update(lease_expires_at=now + Run.LEASE):
                self.renewed = asked
            elif leased.update(lease_expires_at=now + Run.LEASE):
                self.renewed, self.stop = asked, self.stop or ENDED_ELSEWHERE
            else:
                self.stop = LEASE_LOST
            self.flush()
        except DatabaseError as error:
            logger.warning("Could not renew the lease of run %s: %s", self.run.id, error)
        finally:
            release_connection()
            self.checked_in = time.monotonic()
