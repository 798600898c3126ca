"""Describes what an update changed, in the API's names. PATCH replies, the history and webhooks all use this."""

import functools
import uuid
from collections.abc import Collection
from typing import Any

from rest_framework.fields import Field

from paperclip.lib.rest.serializers import shared_serializer
from tasks.models import Task
from tasks.serializers.replies import TaskSerializer

Changes = dict[str, dict[str, Any]]


@functools.cache
def field_for(column: str) -> Field[Any, Any, Any, Any]:
    return next(field for field in shared_serializer(TaskSerializer).fields.values() if field.source == column)


def task_changes(task: Task, columns: Collection[str]) -> Changes:
    """Return the unsaved changes to these columns as `{field: {from, to}}`. A brief is long, so it is only named."""
    changes = {}
    for column, values in task.changes().items():
        if column in columns:
            field = field_for(column)
            old, new = (None if value is None else field.to_representation(value) for value in values)
            changes[str(field.field_name)] = {} if column == "description" else {"from": old, "to": new}
    return changes


def blocker_changes(old: Collection[uuid.UUID], new: Collection[uuid.UUID]) -> Changes:
    before, after = (sorted(map(str, ids)) for ids in (old, new))
    return {} if before == after else {"blockedByIssueIds": {"from": before, "to": after}}
