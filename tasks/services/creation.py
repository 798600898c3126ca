import uuid
from collections.abc import Callable
from typing import Any

from django.db import connection
from django.db.models import Max

from agents.actor import Actor, service
from agents.models import Activity, Company
from goals.queries import default_goal_id
from paperclip.lib.errors import Invalid
from tasks.models import Status, Task
from tasks.queries.links import open_work
from tasks.queries.lookup import lock_another
from tasks.rules.assignment import assign, requested_assignment
from tasks.rules.dependencies import (
    raise_request_depth,
    recheck_open_work,
    require_open_parent,
    set_blockers,
    update_waiters,
)
from tasks.rules.details import set_details
from tasks.rules.lifecycle import record_task_activity
from tasks.rules.moves import CheckoutRequired, assignee_required
from tasks.rules.review import set_policy
from tasks.rules.saving import index_brief, save_task
from tasks.rules.waiting import mark_blocked_by, wait_in_backlog, wait_on_assignee, wait_on_tasks, wait_since_creation


@service
def create_task(
    *,
    actor: Actor,
    company_id: uuid.UUID,
    status: str | None = None,
    blocks_parent: bool = False,
    has_no_goal: bool = False,
    **fields: Any,
) -> Task:
    """`fields` are those of `update_task`, and `origin_id`. With `has_no_goal`, no default goal is given."""
    task = Task(company=actor.get(Company, company_id))
    task.set(created_by_agent_id=actor.agent_id, created_by_user_id=actor.user_id, created_by_run_id=actor.run_id)
    fields = {name: value for name, value in fields.items() if value}
    task.origin_id = fields.get("origin_id")
    set_details(task, actor, fields)
    require_open_parent(task)
    inherit_defaults(task, (lambda *_: None) if has_no_goal else default_goal_id)
    limit_delegation(task, actor)
    if "blocker_ids" in fields:
        set_blockers(task, actor, fields["blocker_ids"])
    if assignment := requested_assignment(task, fields):
        assign(task, actor, assignment)
    if "execution_policy" in fields:
        set_policy(task, actor, fields["execution_policy"])
    set_first_status(task, actor, status or (Status.TODO if task.is_assigned_or_offered else Status.BACKLOG))
    assign_number(task)
    record_task_activity(task, actor, "created", to_status=task.status)
    save_task(task, actor)
    index_brief(task, new=True)
    if blocks_parent:
        block_parent(task, actor)
    update_waiters(task, actor)
    return task


def inherit_defaults(task: Task, default_goal: Callable[..., uuid.UUID | None] = default_goal_id) -> None:
    if parent := task.parent:
        task.set(
            project_id=task.project_id or parent.project_id,
            billing_code=task.billing_code or parent.billing_code,
        )
    task.goal_id = task.goal_id or default_goal(task.company_id, task.project)


def limit_delegation(task: Task, actor: Actor) -> None:
    """Limit the number and depth of a run's new tasks.

    Depth counts from the run's work, so omitting `parentId` cannot reset it.
    """
    if actor.run is None:
        return
    company = task.company
    made = Task.objects.filter(created_by_agent_id=actor.agent_id, created_by_run_id=actor.run_id).count()
    if made >= company.max_tasks_per_run:
        raise Invalid("too_many_tasks", f"One run can create at most {company.max_tasks_per_run} tasks. Stop here.")
    taken = Activity.objects.filter(run=actor.run, action="issue.checked_out").values_list("entity_id", flat=True)
    source_ids = list(taken) or actor.run.inbox_task_ids[:1]
    depth = Task.objects.filter(id__in=source_ids).aggregate(depth=Max("request_depth"))["depth"]
    raise_request_depth(task, actor, 0 if depth is None else depth + 1)


def set_first_status(task: Task, actor: Actor, status: str) -> None:
    task.status = str(status)
    if status == Status.BACKLOG:
        wait_in_backlog(task)
    elif status == Status.TODO:
        if not task.is_assigned_or_offered:
            raise assignee_required()
        wait_on_assignee(task)
    elif status == Status.BLOCKED and (work := open_work(task)):
        task.blocked_at = task.created_at
        mark_blocked_by(task, actor.run_id)
        wait_on_tasks(task, work)
    elif status == Status.IN_PROGRESS:
        raise CheckoutRequired
    else:
        raise Invalid(
            "invalid_transition",
            "A new task is backlog, todo, or blocked by open tasks named in blockedByIssueIds.",
            permitted=[Status.BACKLOG, Status.TODO, Status.BLOCKED],
        )
    wait_since_creation(task)


def assign_number(task: Task) -> None:
    """Give the task its number. Call this as late as possible, because it locks the company's row until the commit."""
    [task.number] = reserve_numbers(task.company_id, 1)
    task.identifier = f"{task.company.task_prefix}-{task.number}"


def reserve_numbers(company_id: uuid.UUID, count: int) -> range:
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE agents_company SET task_counter = task_counter + %s WHERE id = %s RETURNING task_counter",
            [count, company_id],
        )
        [last] = cursor.fetchone()
    return range(last - count + 1, last + 1)


def block_parent(task: Task, actor: Actor) -> None:
    assert task.parent_id is not None
    parent = lock_another(task.company_id, task.parent_id)
    set_blockers(parent, actor, [*parent.dependencies.values_list("blocker_id", flat=True), task.id])
    recheck_open_work(parent)
    save_task(parent, actor)
