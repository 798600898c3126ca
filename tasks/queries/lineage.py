"""Where a task's code comes from, and where it goes."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from tasks.models import Delivery, Status, Task, TaskBranch


@dataclass(frozen=True)
class Lineage:
    identifier: str
    # Its open ancestors in the same project, parent first. It starts from the first that has a branch, and lands on
    # the parent's. With none, it starts from the project's target branch and lands there.
    parents: tuple[str, ...] = ()
    # The commits that hold the work of its finished blockers, and of those of its `parents`, by identifier.
    blockers: tuple[tuple[str, str], ...] = ()


def parents_in_project(task: Task) -> list[Task]:
    if task.parent_id is None:
        return []
    ancestors = Task.objects.filter(id__in=task.ancestor_ids).only("identifier", "project_id", "status", "ancestor_ids")
    parents = []
    for ancestor in sorted(ancestors, key=lambda one: -len(one.ancestor_ids)):
        if ancestor.project_id != task.project_id or ancestor.is_closed:
            break
        parents.append(ancestor)
    return parents


def delivered_blockers(task: Task, parents: list[Task]) -> Iterator[TaskBranch]:
    """A blocker that changed nothing has no commit of its own, so its blockers take its place."""
    seen = waiting = {one.id for one in (task, *parents)}
    done = TaskBranch.objects.filter(company_id=task.company_id, task__status=Status.DONE).select_related("task")
    columns = ("head", "landed_commit", "task__identifier", "task__delivery", "task__completed_at")
    while waiting:
        found = done.filter(task__dependents__task_id__in=waiting).exclude(task_id__in=seen).only(*columns).distinct()
        yield from (branch for branch in found if branch.task.delivery in (Delivery.ON_BRANCH, Delivery.LANDED))
        seen = seen | {branch.task_id for branch in found}
        waiting = {branch.task_id for branch in found if branch.task.delivery == Delivery.UNCHANGED}


def lineage_of(task: Task) -> Lineage:
    if not task.has_links:
        return Lineage(task.identifier)
    parents = parents_in_project(task)
    blockers = sorted(delivered_blockers(task, parents), key=attrgetter("task.completed_at"))
    return Lineage(
        task.identifier,
        tuple(parent.identifier for parent in parents),
        tuple((branch.task.identifier, branch.landed_commit or branch.head) for branch in blockers),
    )
