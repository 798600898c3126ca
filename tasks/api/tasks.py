import uuid
from typing import Any, NoReturn

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import F, OuterRef, QuerySet
from django.db.models.functions import JSONObject, Left

from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from paperclip.lib.db.compiled import AnyOf
from paperclip.lib.errors import Invalid
from paperclip.lib.rest.lists import rows_wanted
from paperclip.lib.rest.serializers import render
from tasks.filters import PAGE, TaskFilter
from tasks.models import Label, Task
from tasks.models.task import LIST_ORDER
from tasks.permissions import involving
from tasks.queries.lookup import read_task, task_id_of
from tasks.queries.visibility import visible_tasks
from tasks.queries.warnings import TaskWarning, company_warnings, task_warnings
from tasks.serializers import bodies, replies
from tasks.services import checkout, creation, editing, escalation, handover

TASK = "issues/<str:ref>"
MINIMAL_REPLY = ("id", "identifier", "updatedAt", "changes", "comment")


@api.get(f"{COMPANY}/issues", reply=replies.TaskListItem, page=PAGE, filters=TaskFilter)
def list_tasks(call: Call, company_id: uuid.UUID) -> QuerySet[Task]:
    """The tasks that the caller may read: by priority, then most recently changed."""
    company = call.actor.get(Company, company_id)
    tasks = visible_tasks(call.actor, company, rows_wanted(call.request, PAGE)).order_by(*LIST_ORDER, "id")
    start = Left("description", replies.LIST_DESCRIPTION_LENGTH + 1)
    labels = Label.objects.filter(AnyOf(F("id"), OuterRef("label_ids"))).order_by("name")
    label_list = ArraySubquery(labels.values(json=JSONObject(**{key: key for key in replies.LABEL_KEYS})))
    return tasks.defer("description").annotate(description_start=start, label_list=label_list)


def created(call: Call, company_id: uuid.UUID, **fields: Any) -> dict[str, Any]:
    task = creation.create_task(actor=call.actor, company_id=company_id, **call.body | fields)
    return render(replies.CreatedTask, task, warnings=task_warnings(task, priority_set=True))


@api.post(f"{COMPANY}/issues", body=bodies.TaskBody, reply=replies.CreatedTask, status=201)
def create_task(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    return created(call, company_id)


@api.post(f"{TASK}/children", body=bodies.SubtaskBody, reply=replies.CreatedTask, status=201)
def create_subtask(call: Call, ref: str) -> dict[str, Any]:
    """Delegate. The subtask inherits its parent's goal, project and billing code."""
    parent = read_task(call.actor, ref)
    return created(call, parent.company_id, parent_id=parent.id)


@api.get(TASK, reply=replies.TaskDetail)
def get_task(call: Call, ref: str) -> dict[str, Any]:
    """`ref` is an id, or an identifier such as ACME-12."""
    task = read_task(call.actor, ref)
    ancestors = replies.ancestors_of(task, call.actor)
    return render(replies.TaskDetail, task, ancestors=ancestors, **replies.links_of(task, call.actor))


@api.patch(TASK, body=bodies.TaskPatch, reply=replies.UpdatedTask)
def update_task(call: Call, ref: str) -> dict[str, Any]:
    """Edit, reassign, comment and move, all or nothing."""
    update = editing.update_task(actor=call.actor, task_id=task_id_of(call.actor, ref), **call.body)
    warnings = task_warnings(update.task, priority_set="priority" in update.changes)
    reply = render(replies.UpdatedTask, update.task, changes=update.changes, comment=update.comment, warnings=warnings)
    is_minimal = call.request.META.get("HTTP_PREFER") == "return=minimal"
    return {key: reply[key] for key in MINIMAL_REPLY} if is_minimal else reply


@api.delete(TASK)
def delete_task(call: Call, ref: str) -> NoReturn:
    """Always refused."""
    read_task(call.actor, ref)
    raise Invalid("never_deleted", "Tasks are never deleted. Cancel it, with a comment.")


@api.post(f"{TASK}/checkout", body=bodies.CheckoutBody, reply=replies.TaskSerializer)
def check_out_task(call: Call, ref: str) -> Task:
    """Lock the task to the caller's run. A 409 is final: take the next task in the inbox."""
    return checkout.checkout_task(actor=call.actor, task_id=task_id_of(call.actor, ref), **call.body)


@api.post(f"{TASK}/release", body=bodies.Reason, reply=replies.TaskSerializer)
def release_task(call: Call, ref: str) -> Task:
    """Give the task up. It goes to the others that it was offered to, else to the manager, else to the Board."""
    return handover.release_task(actor=call.actor, task_id=task_id_of(call.actor, ref), **call.body)


@api.post(f"{TASK}/escalate", body=bodies.Reason, reply=replies.TaskSerializer)
def escalate_task(call: Call, ref: str) -> Task:
    """Pass a task that waits on the caller one level up."""
    return escalation.escalate_task(actor=call.actor, task_id=task_id_of(call.actor, ref), **call.body)


@api.get(f"{COMPANY}/warnings", reply=replies.CompanyWarning, many=True)
def list_warnings(call: Call, company_id: uuid.UUID) -> list[TaskWarning]:
    """The usual mistakes in open tasks. An agent sees only tasks that involve it or its reports."""
    company = call.actor.get(Company, company_id)
    return company_warnings(company, company.tasks.filter(involving(call.actor)))
