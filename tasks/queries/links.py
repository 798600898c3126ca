"""Reads a task's subtasks and blockers, and the tasks that wait on it."""

import uuid
from dataclasses import dataclass, field

from django.db.models import Case, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Left

from agents.models import Activity
from tasks.models import OPEN, Comment, Status, Task, TaskBranch

MAX_NAMED = 10
CLOSING_COMMENT_LENGTH = 1000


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


def closing_comment(task_id: uuid.UUID | OuterRef) -> QuerySet[Comment]:
    """Return the comment that came with the task's latest finish, if there was one."""
    finishes = Activity.objects.filter(
        entity_id=task_id, from_status=Status.IN_PROGRESS, to_status__in=[Status.IN_REVIEW, Status.DONE]
    )
    return Comment.objects.filter(id=Subquery(finishes.order_by("-id").values("comment_id")[:1]))


def with_results(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Add each task's `branch_head`, `landed_commit` and `closing_comment`, in the same query."""
    branch = TaskBranch.objects.filter(task_id=OuterRef("id"))
    said = closing_comment(OuterRef(OuterRef("id")))
    return tasks.annotate(
        branch_head=Case(When(has_branch=True, then=Subquery(branch.values("head")))),
        landed_commit=Case(
            When(has_branch=True, then=Subquery(branch.exclude(landed_commit="").values("landed_commit")))
        ),
        closing_comment=Case(
            When(status=Status.DONE, then=Subquery(said.values(start=Left("body", CLOSING_COMMENT_LENGTH))))
        ),
    )


def open_work(task: Task) -> OpenWork:
    if not task.has_links:
        return OpenWork()
    subtasks, blockers = (
        list(tasks.filter(status__in=OPEN).only("identifier", "status"))
        for tasks in (Task.objects.filter(parent_id=task.id).order_by("number"), blockers_of(task))
    )
    return OpenWork(subtasks, blockers)
