"""Notices when an agent has work and no worker is there that may launch it."""

import uuid
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from agents.models import Agent, AgentStatus, Wake
from agents.queries import LAUNCHABLE
from agents.services.activity import notify_board
from paperclip.adapters.workers import LaunchRefusals, announce_worker, no_worker_note
from paperclip.lib.db.locking import in_transaction, lock_row
from paperclip.lib.jobs import broker
from tasks.queries.inbox import inbox_of

# This key holds when a queue was first checked.
# The queue's workers keep deleting it, so an emptied Redis raises no alarm.
MISSED_KEY = "paperclip:queue-missed:{}"
UNSERVED_AFTER = timedelta(seconds=60)


def mark_queues_served(launch_refusal: str = "") -> None:
    queues = ("", *settings.WORKER_QUEUES)
    broker().delete(*map(MISSED_KEY.format, queues))
    announce_worker(queues, launch_refusal)


def is_unserved(queue: str) -> bool:
    key, now = MISSED_KEY.format(queue), timezone.now().timestamp()
    broker().set(key, now, nx=True)
    return now - float(broker().get(key) or now) >= UNSERVED_AFTER.total_seconds()


def report_stranded_agents() -> None:
    woken = LAUNCHABLE & Q(id__in=Wake.objects.values("agent_id"))
    reported = Q(status=AgentStatus.IDLE) & ~Q(status_note="")
    agents = Agent.objects.filter(woken | reported).only(
        "worker_queue", "status_note", "adapter_type", "adapter_config"
    )
    unserved, refusals = set(filter(is_unserved, {agent.worker_queue for agent in agents})), LaunchRefusals()
    for agent in agents:
        due = no_worker_note(agent.worker_queue) if agent.worker_queue in unserved else refusals.of(agent)
        if agent.status_note != due:
            set_note(agent.id, due)


@in_transaction
def set_note(agent_id: uuid.UUID, note: str) -> None:
    """The note stays until a worker is back, so the Board is told once."""
    agent = lock_row(Agent, agent_id)
    if agent.status != AgentStatus.IDLE or agent.status_note == note or (note and not inbox_of(agent)):
        return
    agent.status_note = note
    agent.save_changes()
    if note:
        notify_board(agent, "agent_stranded", f"{agent} has work but no worker", note)
