"""Tasks in groups. Counting the groups first lets each page read only its own rows, from an index."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import Case, Count, QuerySet, When

from paperclip.dashboard.viewer import ROW_FIELDS, Viewer
from tasks.models import Priority, Status, Task
from tasks.models.task import LIST_ORDER

# Stuck tasks come first, and closed tasks come last.
URGENCY = (
    Status.BLOCKED,
    Status.IN_REVIEW,
    Status.IN_PROGRESS,
    Status.TODO,
    Status.BACKLOG,
    Status.DONE,
    Status.CANCELLED,
)
BY_URGENCY = Case(*[When(status=status, then=rank) for rank, status in enumerate(URGENCY)])
GROUPINGS = {"status": "status", "goal": "goal_id", "priority": "priority_rank"}


@dataclass
class Group:
    column: str
    key: Any
    label: str
    count: int
    window: range = range(0)
    tasks: list[Task] = field(default_factory=list)

    def rows(self, tasks: QuerySet[Task]) -> QuerySet[Task]:
        own = tasks.filter(**{self.column: self.key})
        if self.key == Status.DONE:
            own = own.filter(completed_at__isnull=False)  # lets PostgreSQL use a partial index
        return own.only(*ROW_FIELDS).order_by(*self.order, "id")[self.window.start : self.window.stop]

    @property
    def order(self) -> list[Any]:
        if self.column != "status":
            return [BY_URGENCY, *LIST_ORDER]
        return {Status.DONE: ["-completed_at"], Status.CANCELLED: ["-cancelled_at"]}.get(self.key, LIST_ORDER)

    @property
    def symbol(self) -> str:
        if self.column == "priority_rank":
            return str(Priority.values[self.key])
        return "goal" if self.column == "goal_id" else str(self.key)

    @property
    def hidden(self) -> int:
        return self.count - len(self.tasks)


def count_groups(viewer: Viewer, tasks: QuerySet[Task], column: str) -> list[Group]:
    counts = dict(tasks.values_list(column).annotate(count=Count("*")))
    labels: dict[str, list[tuple[Any, str]]] = {
        "status": [(status.value, status.label) for status in URGENCY],
        "priority_rank": list(enumerate(Priority.labels)),
        "goal_id": [*((pk, goal.title) for pk, goal in viewer.goals.items()), (None, "No goal")],
    }
    return [Group(column, key, label, counts.get(key, 0)) for key, label in labels[column]]


def pinned_group(viewer: Viewer, task: Task) -> Group:
    """Return a group of its own for the task that a search names, so that it can come first."""
    return Group("identifier", "search", "Exact match", 1, tasks=viewer.rows(Task.objects.filter(id=task.id), 1))


def set_windows(groups: list[Group], start: int, size: int) -> None:
    """Set each group's window to its part of the `size` rows that begin at `start`."""
    for group in groups:
        first = max(start, 0)
        group.window = range(first, min(start + size, group.count))
        start -= group.count


def fill(viewer: Viewer, groups: list[Group], tasks: QuerySet[Task]) -> list[Group]:
    """Read every group's window in one query. Returns the groups that have rows."""
    shown = {group.key: group for group in groups if group.window}
    parts = [group.rows(tasks) for group in shown.values()]
    rows = parts[0].union(*parts[1:], all=True) if len(parts) > 1 else parts[0] if parts else tasks.none()
    for task in viewer.named(rows):
        shown[getattr(task, groups[0].column)].tasks.append(task)
    return list(shown.values())
