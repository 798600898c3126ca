"""A task leaves its assignee: released, taken over by a person, or left by a terminated agent."""

import uuid

from django.db.models import Q

from agents.actor import Actor, service
from agents.models import Agent, AgentStatus
from paperclip.lib.db.compiled import by_id, by_ids
from paperclip.lib.db.locking import lock_company_shared
from paperclip.lib.errors import Conflict, Invalid
from tasks.models import ASSIGNMENT_FIELDS, OPEN, STOPPABLE, Assignment, ReviewWish, Status, Task
from tasks.models.comments import Why
from tasks.permissions import is_assignee, oversees, require_no_tripped_breaker, require_reader
from tasks.queries.lookup import lock_another, lock_task
from tasks.rules.assignment import update_wait_after_reassignment
from tasks.rules.breakers import count_return
from tasks.rules.lifecycle import move, record_task_activity
from tasks.rules.moves import explanation
from tasks.rules.saving import save_task
from tasks.rules.waiting import escalate_block, wait_on_assignee
from tasks.serializers.changes import task_changes
from tasks.services.checkout import checkout_task
from tasks.services.editing import add_update_comment, update_task
from tasks.services.escalation import escalate_one_level


@service
def release_task(*, actor: Actor, task_id: uuid.UUID, comment: str = "") -> Task:
    task = lock_task(actor, task_id)
    require_reader(actor, task)
    if not task.is_assigned or not (is_assignee(actor, task) or oversees(actor, task)):
        raise Conflict("not_yours", f"{task.identifier} is not yours to release.", retry=False)
    if task.status not in STOPPABLE:
        raise Invalid("not_releasable", f"{task.identifier} is {task.status}, so there is nothing to give up.")
    require_no_tripped_breaker(actor, task)
    posted = add_update_comment(task, actor, comment, leaving=True).comment if comment.strip() else None
    lock_company_shared(task.company_id)
    departing = by_id(Agent, task.assignee_agent_id)  # read again: its manager may have just been terminated
    reassign_from(task, actor, departing, explanation(task, actor, posted, f"Released by {actor.name}."))
    if actor.agent:
        count_return(task)
    save_task(task, actor, posted)
    return task


def reassign_from(task: Task, actor: Actor, departing: Agent | None, why: Why) -> None:
    """Give the task to the others that it was offered to, else to the departing agent's manager, else to the Board."""
    offered = [a for a in by_ids(Agent, task.offered_to_ids) if a != departing and a.status != AgentStatus.TERMINATED]
    manager = departing.reports_to if departing else None
    (Assignment(offered=offered) if offered else Assignment(agent=manager)).apply_to(task)
    record_task_activity(task, actor, "released", why, details={"changes": task_changes(task, ASSIGNMENT_FIELDS)})
    if task.status in STOPPABLE and not task.is_assigned_or_offered:
        if task.status != Status.BLOCKED:
            move(task, Status.BLOCKED, actor, why)
        escalate_block(task, why, None)
    elif task.status == Status.IN_PROGRESS:
        move(task, Status.TODO, actor, why)
        wait_on_assignee(task)
    else:
        update_wait_after_reassignment(task)


def hand_over_tasks(departing: Agent, actor: Actor) -> None:
    """Pass on every open task that a terminated agent was assigned, offered, or asked to review or unblock."""
    theirs = Q(assignee_agent=departing) | Q(offered_to_ids__contains=[departing.id]) | Q(waiting_agent=departing)
    tasks = Task.objects.filter(theirs, company_id=departing.company_id, status__in=OPEN)
    why = f"{departing} was terminated."
    for task_id in list(tasks.values_list("id", flat=True)):
        task = lock_another(departing.company_id, task_id)
        if task.is_closed:
            continue
        if task.assignee_agent_id == departing.id or (departing.id in task.offered_to_ids and not task.is_assigned):
            reassign_from(task, actor, departing, why)
        if task.is_escalated and task.waiting_agent_id == departing.id:
            escalate_one_level(task, actor, why)
        save_task(task, actor)


@service
def take_over_and_finish(*, actor: Actor, task_id: uuid.UUID, comment: str = "") -> Task:
    """Handle “I fixed it myself”. The person makes the same status changes as anyone else, and each is recorded."""
    actor.require_board("take a task over")
    task = lock_task(actor, task_id)
    if task.is_closed:
        raise Invalid("task_closed", f"{task.identifier} is already {task.status}.")
    if not is_assignee(actor, task) or task.status in (Status.BACKLOG, Status.IN_REVIEW):
        reason = "Taking this over." if task.status == Status.IN_REVIEW else ""
        update_task(actor=actor, task_id=task_id, assignee_user_id=actor.user_id, status=Status.TODO, comment=reason)
    checkout_task(actor=actor, task_id=task_id)
    task = update_task(actor=actor, task_id=task_id, status=Status.DONE, comment=comment).task
    if task.is_at_server_gate:
        # Its branch may hold an agent's unfinished work, which must not land unseen.
        task.branch.review_wish = ReviewWish.IF_CHANGED
        task.branch.save_changes()
    elif task.status == Status.IN_REVIEW:
        task = update_task(actor=actor, task_id=task_id, status=Status.DONE).task
    return task
