import dataclasses
from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from agents.models import Agent
from paperclip.adapters.models import Conversation
from paperclip.adapters.services import examine_here
from paperclip.lib.worker_calls import answer_call
from paperclip.workspaces.worktrees import remove_finished_worktrees

CONVERSATION_LIFE = timedelta(days=30)


@shared_task(name="adapters.examine")
def examine(reply_key: str, agent_id: str) -> None:
    answer_call(reply_key, lambda: list(map(dataclasses.asdict, examine_here(Agent.objects.get(id=agent_id)))))


@shared_task(name="adapters.tidy")
def tidy() -> None:
    Conversation.objects.filter(used_at__lt=timezone.now() - CONVERSATION_LIFE).delete()
    remove_finished_worktrees()
