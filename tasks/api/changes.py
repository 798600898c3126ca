"""A task's code: what it changes, its check, and where it landed."""

from collections.abc import Iterable

from agents.api.routing import Call, api
from paperclip.lib.errors import NotFound
from tasks.api.tasks import TASK
from tasks.models import ChangedFile, Task, TaskBranch
from tasks.queries.lookup import read_task, task_id_of
from tasks.serializers import branches, replies
from tasks.services import held_tasks


def branch_to_read(call: Call, ref: str) -> TaskBranch:
    task = read_task(call.actor, ref)
    if task.has_branch:
        return task.branch
    if task.project is None or not task.project.has_workspace:
        raise NotFound("branch").in_api(f"{task.identifier} has no branch, because its project has no repository.")
    return TaskBranch(task=task)


@api.get(f"{TASK}/changes", reply=branches.ChangesSerializer)
def get_changes(call: Call, ref: str) -> TaskBranch:
    """The task's branch as it was after its last run, or as it was submitted."""
    return branch_to_read(call, ref)


@api.get(f"{TASK}/changes/diff", query=branches.DiffQuery, reply=branches.PatchSerializer, many=True)
def get_diff(call: Call, ref: str) -> Iterable[ChangedFile]:
    """Each changed file, with its patch."""
    return ChangedFile.objects.filter(branch_id=branch_to_read(call, ref).id, **call.query)


@api.post(f"{TASK}/changes/retry", reply=replies.TaskSerializer)
def retry_gate(call: Call, ref: str) -> Task:
    """Try again, now, a check or a landing that waits on the Board."""
    return held_tasks.retry_gate(actor=call.actor, task_id=task_id_of(call.actor, ref))


@api.post(f"{TASK}/changes/waive-check", body=branches.WaiverBody, reply=replies.TaskSerializer)
def waive_check(call: Call, ref: str) -> Task:
    """Let the task's commit land despite its check. For the Board. The reason is recorded."""
    return held_tasks.waive_check(actor=call.actor, task_id=task_id_of(call.actor, ref), **call.body)
