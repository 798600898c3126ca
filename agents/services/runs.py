from django.utils import timezone

from agents.actor import SYSTEM
from agents.models import Agent, AgentStatus, Run
from agents.services.activity import notify_board, record
from paperclip.lib.db.locking import lock_row


def lock_run(run: Run) -> Run:
    """Lock the run's agent and then the run, and return a fresh copy of the run."""
    agent = lock_row(Agent, run.agent_id)
    locked = lock_row(Run, run.id)
    locked.agent = agent
    return locked


def stop_agent(agent: Agent, reason: str) -> None:
    """Put a locked agent in `error` until the Board resumes it. The caller saves it."""
    agent.set(status=AgentStatus.ERROR, status_note=reason, paused_at=timezone.now())
    record(SYSTEM, "agent.stopped", agent, note=reason)
    notify_board(agent, "agent_error", f"{agent} has been stopped", reason)
