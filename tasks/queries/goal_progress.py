"""Counts the tasks of each goal, including those of its sub-goals."""

from collections import Counter
from dataclasses import dataclass, field

from django.db.models import Count, QuerySet

from goals.models import Goal
from tasks.models import Status, Task


@dataclass
class Progress:
    """The task counts of a goal and its sub-goals. Cancelled tasks count as neither done nor left to do."""

    goal: Goal
    counts: Counter[str] = field(default_factory=Counter)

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


def progress_of(goals: QuerySet[Goal]) -> list[Progress]:
    """Return each goal's progress, in tree order. `goals` must include the sub-goals of each of its goals."""
    progress = {goal.id: Progress(goal) for goal in sorted(goals, key=lambda goal: goal.path)}
    counted = Task.objects.filter(goal_id__in=list(progress)).values_list("goal_id", "status").annotate(Count("status"))
    for goal_id, status, count in counted:
        for served in progress[goal_id].goal.path:
            if served in progress:
                progress[served].counts[status] += count
    return list(progress.values())
