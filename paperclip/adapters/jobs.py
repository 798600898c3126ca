from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from paperclip.adapters.models import Conversation
from paperclip.workspaces.worktrees import remove_finished_worktrees

CONVERSATION_LIFE = timedelta(days=30)


@shared_task(name="adapters.tidy")
def tidy() -> None:
    Conversation.objects.filter(used_at__lt=timezone.now() - CONVERSATION_LIFE).delete()
    remove_finished_worktrees()
