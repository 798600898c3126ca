"""Finds and locks tasks for an actor."""

import re
import uuid

from django.db.models import Exists, OuterRef, QuerySet

from agents.actor import SYSTEM, Actor
from goals.models import Project
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import NotFound
from paperclip.lib.text import as_uuid
from tasks.models import Task
from tasks.permissions import require_reader


@compiled
def task_with_id(task_id: uuid.UUID) -> QuerySet[Task]:
    return Task.objects.filter(id=task_id).select_related("goal")


@compiled
def locked_task(task_id: uuid.UUID) -> QuerySet[Task]:
    # With this in the same query, finishing a task that has no repository costs no other.
    repository = Project.objects.filter(id=OuterRef("project_id")).exclude(workspace_path="", repo_url="")
    task = Task.objects.filter(id=task_id).select_related("company").annotate(had_repository=Exists(repository))
    return task.select_for_update(no_key=True, of=("self",))


def has_repository(task: Task) -> bool:
    """Whether the project of a locked task has a workspace."""
    if task.project_id == task.stored("project_id") and "had_repository" in vars(task):
        return bool(vars(task)["had_repository"])
    return task.project is not None and task.project.has_workspace


def task_id_of(actor: Actor, ref: str) -> uuid.UUID:
    """Return the task id for `ref`, which is an id or an identifier such as acme-12."""
    task_id = as_uuid(ref)
    if task_id is None and ref.isascii() and ref.isprintable():
        named = actor.scope(Task.objects.filter(identifier=ref.upper()))
        task_id = named.values_list("id", flat=True).first()
    if task_id is None:
        raise NotFound("task")
    return task_id


def identifier_in(text: str, prefix: str) -> str | None:
    """Return the identifier that a person means by acme-12, #12 or 12, in the company with this prefix."""
    found = re.fullmatch(rf"#?(?:{prefix}-)?0*([0-9]{{1,9}})", text.strip().upper())
    return f"{prefix}-{found[1]}" if found else None


def scoped_task(actor: Actor, found: Task | None) -> Task:
    task = actor.require_in_scope(found, "task")
    if actor.agent and task.assignee_agent_id == actor.agent.id:
        task.assignee_agent = actor.agent  # spares a query
    return task


def read_task(actor: Actor, ref: str) -> Task:
    task = scoped_task(actor, task_with_id.first(task_id_of(actor, ref)))
    require_reader(actor, task)
    return task


def lock_task(actor: Actor, task_id: uuid.UUID) -> Task:
    """Lock the transaction's first task. Base decisions on the returned copy, because any other may be stale."""
    return scoped_task(actor, locked_task.first(task_id))


def lock_another(company_id: uuid.UUID, task_id: uuid.UUID) -> Task:
    lock_company(company_id)
    return lock_task(SYSTEM, task_id)
