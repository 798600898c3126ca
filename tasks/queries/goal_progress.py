"""Counts the tasks of each goal, including those of its sub-goals, and of each project."""

import uuid
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db.models import Count, QuerySet

from goals.models import Goal
from tasks.models import Status, Task


@dataclass
class TaskCounts:
    """Tasks by status. Cancelled tasks count as neither done nor left to do."""

    counts: Counter[str] = field(default_factory=Counter, kw_only=True)

    @property
    def total(self) -> int:
        return self.counts.total() - self.counts[Status.CANCELLED]

    @property
    def done(self) -> int:
        return self.counts[Status.DONE]

    @property
    def blocked(self) -> int:
        return self.counts[Status.BLOCKED]

    @property
    def percent(self) -> int:
        """The percentage is rounded down, so that 100 means finished."""
        return 100 * self.done // self.total if self.total else 0


@dataclass
class Progress(TaskCounts):
    """The task counts of a goal and its sub-goals."""

    goal: Goal


def counts_by_project(project_ids: Iterable[uuid.UUID]) -> dict[uuid.UUID, TaskCounts]:
    found = {project_id: TaskCounts() for project_id in project_ids}
    tasks = Task.objects.filter(project_id__in=list(found))
    for project_id, status, count in tasks.values_list("project_id", "status").annotate(Count("status")):
        found[project_id].counts[status] = count
    return found


def progress_of(goals: QuerySet[Goal]) -> list[Progress]:
    """Return each goal's progress, in tree order. `goals` must include the sub-goals of each of its goals."""
    progress = {goal.id: Progress(goal) for goal in sorted(goals, key=lambda goal: goal.path)}
    counted = Task.objects.filter(goal_id__in=list(progress)).values_list("goal_id", "status").annotate(Count("status"))
    for goal_id, status, count in counted:
        for served in progress[goal_id].goal.path:
            if served in progress:
                progress[served].counts[status] += count
    return list(progress.values())
