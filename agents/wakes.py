import logging
import uuid

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError

from agents.actor import Actor
from agents.models import Agent, AgentStatus, Wake, WakeSource

logger = logging.getLogger(__name__)


def send_job(name: str, row_id: uuid.UUID) -> None:
    """Send after the commit. The row is the truth, so a lost message costs one tick and nothing more."""

    def send() -> None:
        try:
            current_app.send_task(name, args=[str(row_id)], ignore_result=True)
        except OperationalError as error:
            logger.warning("The broker did not take %s: %s", name, error)

    transaction.on_commit(send, robust=True)


def wake(
    agent: Agent,
    reason: str,
    *,
    by: Actor,
    task_id: uuid.UUID | None = None,
    comment_id: uuid.UUID | None = None,
) -> bool:
    """Wake an agent for an event, in the transaction of its cause. Says whether it did."""
    if agent.id == by.agent_id or not agent.wake_on_demand:
        return False
    source = WakeSource.ASSIGNMENT if reason == "issue_assigned" else WakeSource.AUTOMATION
    Wake.objects.create(agent_id=agent.id, source=source, reason=reason, task_id=task_id, comment_id=comment_id)
    # A running agent's worker looks for wakes by itself when the run ends.
    if agent.status == AgentStatus.IDLE and not agent.is_external:
        send_job("heartbeats.beat", agent.id)
    return True
