import dataclasses
import logging
import threading
from datetime import timedelta
from typing import Any

from celery import shared_task
from celery.signals import worker_ready
from django.utils import timezone

from agents.models import Agent
from paperclip.adapters.models import Conversation
from paperclip.adapters.services import examine_here
from paperclip.lib.db.connections import release_connection
from paperclip.lib.jobs import shutting_down
from paperclip.lib.worker_calls import answer_call
from paperclip.workspaces.tidying import tidy_clones

logger = logging.getLogger(__name__)

CONVERSATION_LIFE = timedelta(days=30)
TIDY_CLONES_EVERY_SEC = 600


@shared_task(name="adapters.examine")
def examine(reply_key: str, agent_id: str) -> None:
    answer_call(reply_key, lambda: list(map(dataclasses.asdict, examine_here(Agent.objects.get(id=agent_id)))))


@shared_task(name="adapters.tidy")
def tidy() -> None:
    Conversation.objects.filter(used_at__lt=timezone.now() - CONVERSATION_LIFE).delete()


def keep_tidying_clones() -> None:
    while not shutting_down.is_set():
        try:
            tidy_clones()
        except Exception:
            logger.exception("Could not tidy the clones")
        release_connection()
        shutting_down.wait(TIDY_CLONES_EVERY_SEC)


@worker_ready.connect
def start_tidying_clones(**details: Any) -> None:
    """Clones are on a worker's own disk, so each worker does this itself. A job would reach only one of them."""
    threading.Thread(target=keep_tidying_clones, name="clone-tidying", daemon=True).start()
