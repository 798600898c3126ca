"""Run logs expire. The run, its last output and all history stay."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agents.models import Run, RunLogChunk

BATCH = 100


def expire_logs() -> None:
    if not settings.RUN_LOG_DAYS:
        return
    now = timezone.now()
    logged = Run.objects.filter(id__in=RunLogChunk.objects.values("run_id"))
    old = logged.filter(finished_at__lt=now - timedelta(days=settings.RUN_LOG_DAYS))
    due = list(old.values_list("id", flat=True)[: 100 * BATCH])
    for start in range(0, len(due), BATCH):
        with transaction.atomic():
            batch = Run.objects.filter(id__in=due[start : start + BATCH])
            ids = list(batch.select_for_update(no_key=True, skip_locked=True).values_list("id", flat=True))
            RunLogChunk.objects.filter(run_id__in=ids).delete()
            Run.objects.filter(id__in=ids).update(log_expired_at=now)
