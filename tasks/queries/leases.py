"""Which tasks' branches a worker has now."""

from datetime import datetime

from django.db.models import QuerySet

from tasks.models import TaskBranch


def leased(now: datetime) -> QuerySet[TaskBranch]:
    return TaskBranch.objects.filter(lease_id__isnull=False, lease_expires_at__gt=now)
