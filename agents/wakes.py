import functools
import logging
import uuid

import redis
from celery import current_app
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError

from agents.actor import Actor
from agents.db.writing import insert
from agents.models import Agent, AgentStatus, Wake, WakeSource
from agents.queues import BACKLOG_LIMIT, broker_queue

logger = logging.getLogger(__name__)


@functools.cache
def broker() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2)


def send_job(name: str, row_id: uuid.UUID, worker_queue: str = "") -> None:
    """Send after the commit. The row is the truth, so a lost message costs one tick and nothing more."""

    def send() -> None:
        queue = broker_queue(worker_queue)
        try:
            # Ticks would go on filling a queue that has no worker. They stop by themselves if the common one has none.
            if not worker_queue or broker().llen(queue) < BACKLOG_LIMIT:
                current_app.send_task(name, args=[str(row_id)], queue=queue, ignore_result=True)
        except (OperationalError, redis.RedisError) as error:
            logger.warning("The broker did not take %s: %s", name, error)

    transaction.on_commit(send, robust=True)


def send_beat(agent: Agent) -> None:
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
        send_beat(agent)
