"""Where a task's code comes from, and where it goes."""

from dataclasses import dataclass

from django.db.models import Q

from tasks.models import Delivery, Task, TaskBranch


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


def lineage_of(task: Task) -> Lineage:
    if not task.has_links:
        return Lineage(task.identifier)
    parents = parents_in_project(task)
    blocks = Q(task__dependents__task_id__in=[task.id, *(parent.id for parent in parents)])
    delivered = TaskBranch.objects.filter(blocks, task__delivery__in=[Delivery.ON_BRANCH, Delivery.LANDED])
    rows = delivered.filter(company_id=task.company_id).order_by("task__completed_at").distinct()
    blockers = rows.values_list("task__identifier", "landed_commit", "head", "task__completed_at")
    return Lineage(
        task.identifier,
        tuple(parent.identifier for parent in parents),
        tuple((identifier, landed or head) for identifier, landed, head, _ in blockers),
    )
