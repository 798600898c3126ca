"""Subtasks and blockers: linking tasks, and resuming a task when what it waited on is over."""

import uuid
from collections.abc import Collection

from django.db import connection
from django.db.models import QuerySet

from agents.actor import SYSTEM, Actor, referenced
from goals.models import Goal
from paperclip.lib.db.compiled import by_id
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Forbidden, Invalid
from tasks.events import queue_change_events
from tasks.models import MAX_BLOCKERS, STOPPABLE, Dependency, Party, Status, Task, WaitReason
from tasks.permissions import is_or_was_assignee, require_editor, require_not_assignee, require_reader
from tasks.queries.chain_of_command import current_owner
from tasks.queries.links import open_work
from tasks.queries.lookup import lock_another
from tasks.rules.breakers import count_block, stop_and_escalate
from tasks.rules.comments import add_system_comment
from tasks.rules.lifecycle import move, record_task_activity
from tasks.rules.saving import save_task
from tasks.rules.waiting import give_new_context, wait_on_assignee, wait_on_tasks, waits_on_tasks, withdraw_new_context
from tasks.serializers.changes import Changes, blocker_changes

# A task waits on its subtasks and on its blockers; a cycle may mix the two.
WAITS_ON_SQL = """
    WITH RECURSIVE waited(id) AS (
        SELECT unnest(%s::uuid[])
        UNION
        SELECT next.id FROM waited, LATERAL (
            SELECT id FROM tasks_task WHERE parent_id = waited.id
            UNION ALL
            SELECT blocker_id FROM tasks_dependency WHERE task_id = waited.id
        ) next
    )
    SELECT EXISTS (SELECT FROM waited WHERE id = %s)
"""


def refuse_cycle(waiter: Task, awaited: Collection[uuid.UUID]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(WAITS_ON_SQL, [list(awaited), waiter.id])
        if cursor.fetchone() == (True,):
            raise Invalid("cycle", "That would make a task wait on itself. Leave this link out.")


def lock_linked(task: Task, actor: Actor, other_id: uuid.UUID) -> Task:
    """Lock the other end of a new link. An agent can link only to what it can already read."""
    referenced(Task, task.company_id, other_id)
    other = lock_another(task.company_id, other_id)
    require_reader(actor, other)
    task.has_links = other.has_links = True
    other.save_changes()
    return other


def set_parent(task: Task, actor: Actor, parent_id: uuid.UUID | None) -> None:
    lock_company(task.company_id)
    if task.parent:
        require_not_assignee(actor, task.parent, "move a subtask out of its task")
    parent = lock_linked(task, actor, parent_id) if parent_id else None
    if parent:
        require_editor(actor, parent)
        if not task._state.adding:
            refuse_cycle(parent, [task.id])
        raise_request_depth(task, actor, parent.request_depth + 1)
    task.place_under(parent)


def raise_request_depth(task: Task, actor: Actor, depth: int) -> None:
    task.request_depth, most = max(task.request_depth, depth), task.company.max_delegation_depth
    if actor.agent and task.request_depth > most:
        raise Invalid(
            "delegation_too_deep", f"Work can be delegated at most {most} deep. Do it yourself, or block your task."
        )


def require_open_parent(task: Task) -> None:
    if task.parent_id:
        require_open(lock_another(task.company_id, task.parent_id))


def require_open(parent: Task) -> None:
    """A closed task gains no open subtask."""
    if parent.is_closed:
        raise Invalid("parent_closed", f"{parent.identifier} is {parent.status}. The Board must reopen it first.")


def set_blockers(task: Task, actor: Actor, blocker_ids: Collection[uuid.UUID]) -> Changes:
    """Replaces the task's blockers. The result is empty if they were the same."""
    if len(set(blocker_ids)) > MAX_BLOCKERS:
        raise Invalid("too_many", f"A task can have at most {MAX_BLOCKERS} blockers.")
    lock_company(task.company_id)
    current = dict(Dependency.objects.filter(task_id=task.id).values_list("blocker_id", "set_by_agent_id"))
    added, removed = sorted(set(blocker_ids) - set(current)), sorted(set(current) - set(blocker_ids))
    if is_or_was_assignee(actor, task) and any(current[blocker_id] != actor.agent_id for blocker_id in removed):
        raise Forbidden("assignee_restricted", "An assignee cannot remove blockers that others set. Ask your manager.")
    for blocker_id in added:
        lock_linked(task, actor, blocker_id)
    if added:
        # A new task is not stored yet, so the only way back to it is through its parent.
        waiter = task.parent if task._state.adding else task
        if waiter:
            refuse_cycle(waiter, added)
    Dependency.objects.filter(task_id=task.id, blocker_id__in=removed).delete()
    Dependency.objects.bulk_create(
        Dependency(task_id=task.id, blocker_id=blocker_id, set_by_agent_id=actor.agent_id) for blocker_id in added
    )
    if (added or removed) and not task._state.adding:
        record_task_activity(task, actor, "blockers_changed", details={"added": added, "removed": removed})
    return blocker_changes(current, set(blocker_ids))


def is_within_goal(goal_id: uuid.UUID | None, parent_goal_id: uuid.UUID | None) -> bool:
    """A subtask's goal is its parent's, or lies below it."""
    if parent_goal_id in (None, goal_id):
        return True
    goal = by_id(Goal, goal_id)
    return goal is not None and parent_goal_id in goal.ancestor_ids


def realign_goals(company_id: uuid.UUID, subtasks: QuerySet[Task]) -> None:
    """Give each subtask its parent's goal, if its own goal is not within that one. Parents are updated first."""
    lock_company(company_id)
    for task_id in list(subtasks.order_by("ancestor_ids__len").values_list("id", flat=True)):
        task = lock_another(company_id, task_id)
        if task.parent and not is_within_goal(task.goal_id, task.parent.goal_id):
            changes = {"goalId": {"from": task.goal_id, "to": task.parent.goal_id}}
            record_task_activity(
                task, SYSTEM, "updated", "A subtask serves its parent's goal.", details={"changes": changes}
            )
            task.goal_id = task.parent.goal_id
            queue_change_events(task, SYSTEM)
            task.save_changes()


def update_waiters(task: Task, actor: Actor) -> None:
    """Update the tasks that wait on this one.

    Call it after a saved task closes, opens, or enters or leaves the backlog.
    """
    if not task.has_links:
        return
    lock_company(task.company_id)
    blocked_ids = set(task.dependents.values_list("task_id", flat=True))
    for waiter_id in sorted(blocked_ids | ({task.parent_id} if task.parent_id else set())):
        waiter = lock_another(task.company_id, waiter_id)
        if waiter_id == task.parent_id and task.status == Status.DONE:
            waiter.runs_without_progress = 0
        if waiter_id in blocked_ids and task.status == Status.CANCELLED:
            ask_about_cancelled_blocker(waiter, task)
        else:
            recheck_open_work(waiter, resolved=task.is_closed)
        reason = "issue_blockers_resolved" if waiter_id in blocked_ids else "issue_children_completed"
        save_task(waiter, actor, wake_reason=reason)


def ask_about_cancelled_blocker(waiter: Task, blocker: Task) -> None:
    reason = f"Its blocker {blocker.identifier} was cancelled. Decide whether this task should still go ahead."
    if waiter.status in STOPPABLE and waiter.waiting_reason != WaitReason.BLOCKED:
        stop_and_escalate(waiter, reason, current_owner(waiter))
        count_block(waiter)
    elif not waiter.is_closed:
        add_system_comment(waiter, reason)


def recheck_open_work(task: Task, *, resolved: bool = False) -> None:
    """Work out again whether a locked task waits on others. `resolved` means that one of them just closed."""
    if task.status not in STOPPABLE or task.checkout_run_id:
        return  # A held task is checked when its run ends.
    work = open_work(task)
    # A comment gives a waiting task to its assignee early; it still becomes `todo` when the wait is over.
    answered = task.status == Status.BLOCKED and task.waiting_reason != WaitReason.BLOCKED
    if waits_on_tasks(task) or (answered and resolved and not work):
        if work.blockers or (work.subtasks and task.status == Status.BLOCKED):
            wait_on_tasks(task, work)
            return
        if task.status == Status.BLOCKED and task.is_assigned_or_offered:
            move(task, Status.TODO, SYSTEM, "Everything that it waited on is finished.")
        wait_on_assignee(task)
    elif task.waiting_reason == WaitReason.BLOCKED:
        if work.blockers:
            withdraw_new_context(task)
        elif resolved and not work and task.is_assigned_or_offered and not task.breaker:
            give_new_context(task)
    elif work.blockers and not (task.status == Status.IN_PROGRESS and task.waiting_on == Party.USER):
        wait_on_tasks(task, work)
