"""The ways in which a run can end."""

from dataclasses import dataclass, field
from typing import Any

from agents.models import RunStatus


@dataclass(frozen=True)
class Outcome:
    """How a run ended."""

    status: RunStatus
    error_code: str = ""
    error: str = ""
    exit_code: int | None = None
    signal: str = ""
    stdout_excerpt: str = ""
    stderr_excerpt: str = ""
    refusals: list[Any] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return self.status in (RunStatus.FAILED, RunStatus.TIMED_OUT)

    @property
    def counts(self) -> bool:
        """Whether breakers may count this ending against the agent or its task."""
        return self.status not in (RunStatus.CANCELLED, RunStatus.INTERRUPTED)


SUCCESS = Outcome(RunStatus.SUCCEEDED)
LEFT_OPEN = Outcome(RunStatus.RUNNING)  # This is not an ending. The run becomes remote, and stays open until `finish`.
SHUTDOWN = Outcome(RunStatus.INTERRUPTED, "shutdown", "The worker was shut down.")
LEASE_LOST = Outcome(RunStatus.FAILED, "lease_lost", "The run's lease ran out: nothing was heard from it in time.")


def failure(code: str, error: str) -> Outcome:
    return Outcome(RunStatus.FAILED, code, error)
