"""Deletes old data. Tasks, runs, costs and history are never deleted."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from agents.models import IdempotentReply, Notice, Run, RunLogChunk, SignInLink
from paperclip.notifications.models import Delivery
from tasks.models import Check, CheckStatus, TaskBranch

MESSAGE_LIFE, REPLY_LIFE, CHECK_LIFE = timedelta(days=30), timedelta(days=7), timedelta(days=7)
MAX_BATCHES = 100


def expire_all() -> None:
    expire_logs()
    expire_messages()
    expire_replies()
    expire_checks()
    SessionStore.clear_expired()
    SignInLink.objects.filter(expires_at__lt=timezone.now()).delete()


def in_batches(rows: QuerySet[Any], size: int) -> Iterator[list[Any]]:
    """Yield the rows' keys in batches, to keep transactions short. Rows beyond MAX_BATCHES wait for the next job."""
    keys = list(rows.values_list("pk", flat=True)[: MAX_BATCHES * size])
    return (keys[start : start + size] for start in range(0, len(keys), size))


def expire_logs() -> None:
    """Delete the logs of old runs. Each run keeps its row and the end of its output."""
    if not settings.RUN_LOG_DAYS:
        return
    now = timezone.now()
    logged = Run.objects.filter(id__in=RunLogChunk.objects.values("run_id"))
    for due in in_batches(logged.filter(finished_at__lt=now - timedelta(days=settings.RUN_LOG_DAYS)), 100):
        with transaction.atomic():
            batch = Run.objects.filter(id__in=due).select_for_update(no_key=True, skip_locked=True)
            ids = list(batch.values_list("id", flat=True))
            RunLogChunk.objects.filter(run_id__in=ids).delete()
            Run.objects.filter(id__in=ids).update(log_expired_at=now)


def expire_messages() -> None:
    """Delete old notices and webhook events, with their deliveries. Any that are still to be sent are kept."""
    for ids in in_batches(Notice.objects.filter(dispatched_at__lt=timezone.now() - MESSAGE_LIFE), 1000):
        Delivery.objects.filter(notice_id__in=ids, next_attempt_at=None).delete()
        Notice.objects.filter(id__in=ids, deliveries=None).only("id").delete()


def expire_checks() -> None:
    """Delete old checks that no task shows. One that was interrupted says nothing, and may come every minute."""
    now, shown = timezone.now(), TaskBranch.objects.filter(latest_check=OuterRef("id"))
    is_old = Q(finished_at__lt=now - CHECK_LIFE) | Q(status=CheckStatus.INTERRUPTED, finished_at__lt=now - timedelta(1))
    unused = Check.objects.filter(is_old, ~Exists(shown))
    for ids in in_batches(unused, 1000):
        unused.filter(id__in=ids).only("id").delete()


def expire_replies() -> None:
    for keys in in_batches(IdempotentReply.objects.filter(created_at__lt=timezone.now() - REPLY_LIFE), 1000):
        IdempotentReply.objects.filter(pk__in=keys).delete()
