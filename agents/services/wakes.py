import uuid

from agents.actor import Actor
from agents.models import Agent, AgentStatus, Wake, WakeSource
from paperclip.lib.db.writing import insert
from paperclip.lib.jobs import send_job


def request_heartbeat(agent: Agent) -> None:
    """Ask a worker that may launch the agent to look at its wakes."""
    send_job("heartbeats.beat", agent.id, agent.worker_queue)


def wake(
    agent: Agent,
    reason: str,
    *,
    by: Actor,
    task_id: uuid.UUID | None = None,
    comment_id: uuid.UUID | None = None,
) -> None:
    """Wake an agent for an event, in the transaction of its cause."""
    if agent.id == by.agent_id or not agent.wake_on_demand:
        return
    source = WakeSource.ASSIGNMENT if reason == "issue_assigned" else WakeSource.AUTOMATION
    insert(Wake(agent_id=agent.id, source=source, reason=reason, task_id=task_id, comment_id=comment_id))
    # A running agent's worker looks for wakes by itself when the run ends.
    if agent.status == AgentStatus.IDLE and not agent.is_external:
        request_heartbeat(agent)
