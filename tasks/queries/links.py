"""Reads a task's subtasks and blockers, and the tasks that wait on it."""

from dataclasses import dataclass, field

from django.db.models import QuerySet

from tasks.models import OPEN, Status, Task

MAX_NAMED = 10


@dataclass
class OpenWork:
    """The open subtasks and blockers that keep a task from being finished."""

    subtasks: list[Task] = field(default_factory=list)
    blockers: list[Task] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.subtasks or self.blockers)

    @property
    def all(self) -> list[Task]:
        return list(dict.fromkeys([*self.blockers, *self.subtasks]))

    @property
    def in_backlog(self) -> list[Task]:
        return [task for task in self.all if task.status == Status.BACKLOG]

    def __str__(self) -> str:
        return join_identifiers(self.all)


def join_identifiers(tasks: list[Task]) -> str:
    named = ", ".join(task.identifier for task in tasks[:MAX_NAMED])
    return named if len(tasks) <= MAX_NAMED else f"{named} and {len(tasks) - MAX_NAMED} more"


def blockers_of(task: Task) -> QuerySet[Task]:
    return Task.objects.filter(dependents__task_id=task.id).order_by("number")


def waiters_of(task: Task) -> QuerySet[Task]:
    return Task.objects.filter(dependencies__blocker_id=task.id).order_by("number")


def open_work(task: Task) -> OpenWork:
    if not task.has_links:
        return OpenWork()
    subtasks, blockers = (
        list(tasks.filter(status__in=OPEN).only("identifier", "status"))
        for tasks in (Task.objects.filter(parent_id=task.id).order_by("number"), blockers_of(task))
    )
    return OpenWork(subtasks, blockers)
