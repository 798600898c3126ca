"""A change of status that someone asks for: who may make it, what they must say, and what follows."""

from typing import Any

from agents.actor import Actor
from agents.models import UNEMPLOYED, Agent
from agents.queries import board_of
from paperclip.lib.db.compiled import by_ids
from paperclip.lib.db.locking import lock_company, lock_company_shared
from paperclip.lib.errors import Conflict, Forbidden, Invalid
from tasks import permissions
from tasks.models import ASSIGNMENT_FIELDS, OPEN, STOPPABLE, Assignment, Comment, Status, Task
from tasks.models.comments import Why, text_of
from tasks.permissions import may_cancel
from tasks.queries.chain_of_command import current_owner
from tasks.queries.lookup import lock_another
from tasks.rules import finishing, review
from tasks.rules.blocking import block
from tasks.rules.breakers import count_return, stop_and_escalate
from tasks.rules.comments import add_system_comment, own_latest_comment
from tasks.rules.dependencies import require_open_parent, update_waiters
from tasks.rules.gates import require_past_gate
from tasks.rules.lifecycle import move, record_task_activity, require_transition
from tasks.rules.saving import save_task
from tasks.rules.waiting import wait_in_backlog, wait_on_assignee, wait_on_nobody, was_moved_to_backlog
from tasks.serializers.changes import task_changes


class CheckoutRequired(Invalid):
    def __init__(self) -> None:
        super().__init__("checkout_required", "Only checkout starts a task. Call POST /api/issues/{id}/checkout.")


def requested_move(task: Task, actor: Actor, asked: str) -> Status | None:
    """Return the move that a request for this status means, or None if the task already has that status."""
    if asked != Status.IN_PROGRESS:
        return None if asked == task.status else Status(asked)
    if review.is_reviewer(actor, task):
        return Status.TODO
    if task.status == Status.IN_PROGRESS and (not actor.agent or permissions.is_holder(actor, task)):
        return None
    raise CheckoutRequired


def require_may_move(task: Task, actor: Actor, to: Status) -> None:
    require_transition(task, to)
    if to == Status.CANCELLED:
        permissions.require_canceller(actor, task)
    elif task.is_closed:
        actor.require_board("reopen a task")
    elif task.status == Status.IN_REVIEW:
        if not review.is_reviewer(actor, task):
            raise Forbidden("not_reviewer", f"Only its reviewer decides on {task.identifier}, and never its author.")
        if to == Status.DONE:
            require_past_gate(task)
    elif to in (Status.DONE, Status.IN_REVIEW):
        if not permissions.is_holder(actor, task):
            raise Conflict(
                "not_holder", f"Only its holder finishes {task.identifier}. Check it out first.", retry=False
            )
    elif actor.agent:
        require_agent_may_move(task, actor, to)


def require_agent_may_move(task: Task, actor: Actor, to: Status) -> None:
    permissions.require_no_tripped_breaker(actor, task)
    if not (task.status == Status.BLOCKED and to == Status.TODO and permissions.owns_escalation(actor, task)):
        permissions.require_editor(actor, task)
    if to == Status.BACKLOG:
        permissions.require_not_assignee(actor, task, "park its task in the backlog")
    elif permissions.is_assignee(actor, task) and task.status == Status.BLOCKED:
        raise Forbidden("assignee_restricted", "An assignee leaves blocked by checkout, once there is new context.")
    elif (
        permissions.is_or_was_assignee(actor, task)
        and task.status == Status.BACKLOG
        and not created_it_in_backlog(actor, task)
    ):
        raise Forbidden("assignee_restricted", "An assignee cannot take its task out of the backlog. Ask your manager.")


def created_it_in_backlog(actor: Actor, task: Task) -> bool:
    return permissions.is_creator(actor, task) and not was_moved_to_backlog(task)


def explanation(task: Task, actor: Actor, comment: Comment | None, note: str, *, required: bool = False) -> Why:
    """Return the explanation to store with a change.

    Agents must always comment, and people only if it is `required`.
    """
    why = comment or (own_latest_comment(task, actor) if actor.agent else None if required else note)
    if why is None:
        raise Invalid("comment_required", "Say why, or what was done, in a comment.")
    return why


def make_move(task: Task, actor: Actor, to: Status, why: Why, descriptor: dict[str, Any] | None = None) -> None:
    """Make a permitted move on a locked task."""
    came_back = to == Status.TODO and (
        task.status in (Status.IN_PROGRESS, Status.IN_REVIEW) or was_moved_to_backlog(task)
    )
    if task.is_closed:
        prepare_to_reopen(task, actor)
    if to == Status.TODO and not task.is_assigned_or_offered:
        raise assignee_required()
    task.breaker = ""
    if to == Status.CANCELLED:
        cancel(task, actor, why)
    elif task.status == Status.IN_REVIEW:
        (finishing.approve if to == Status.DONE else review.request_changes)(task, actor, why)
    elif to in (Status.DONE, Status.IN_REVIEW):
        finishing.finish(task, actor, why, wants_review=to == Status.IN_REVIEW)
    elif to == Status.BLOCKED:
        block(task, actor, why, descriptor)
    else:
        move(task, to, actor, why)
        (wait_in_backlog if to == Status.BACKLOG else wait_on_assignee)(task)
    if came_back and actor.agent:
        count_return(task)


def prepare_to_reopen(task: Task, actor: Actor) -> None:
    """Check the parent, and reassign the task if its assignee has left since it was closed."""
    require_open_parent(task)
    lock_company_shared(task.company_id)
    if not task.changes().keys() & ASSIGNMENT_FIELDS and (replacement := assignment_on_reopen(task, actor)):
        replacement.apply_to(task)
        changes = task_changes(task, ASSIGNMENT_FIELDS)
        record_task_activity(
            task, actor, "updated", "It was reopened with nobody to go back to.", details={"changes": changes}
        )


def assignment_on_reopen(task: Task, reopener: Actor) -> Assignment | None:
    """Return a new assignment if the old one is not valid any more. A task cannot be reassigned while it is closed."""
    if task.assignee_user_id:
        is_member = board_of(task.company_id).filter(id=task.assignee_user_id).exists()
        return None if is_member else Assignment(user=reopener.user)
    # Read the agents again, because the caller's shared company lock keeps them from being terminated.
    agents = by_ids(Agent, [agent.id for agent in permissions.takers(task)])
    employed = [agent for agent in agents if agent.status not in UNEMPLOYED]
    if employed:
        return None if employed == agents else Assignment(offered=employed)
    manager = agents[0].reports_to if task.assignee_agent_id else None
    return Assignment(agent=manager) if manager else Assignment(user=reopener.user)


def assignee_required() -> Invalid:
    return Invalid("assignee_required", "A task to do needs an assignee or an offer. Give one, or use the backlog.")


def cancel(task: Task, actor: Actor, why: Why) -> None:
    move(task, Status.CANCELLED, actor, why)
    wait_on_nobody(task)


def cancel_descendants(root: Task, actor: Actor, why: Why) -> None:
    """Cancel the open tasks below `root`, which is already cancelled and saved.

    Escalate those that the actor may not cancel.
    """
    if not root.has_links:
        return
    lock_company(root.company_id)
    reason = f"{root.identifier} was cancelled: {text_of(why)}"
    open_ids = root.descendants().filter(status__in=OPEN).order_by("number").values_list("id", flat=True)
    cancelled = []
    for task_id in list(open_ids):
        task = lock_another(root.company_id, task_id)
        if task.is_closed:
            continue
        if may_cancel(actor, task):
            cancel(task, actor, reason)
            cancelled.append(task)
        elif task.status in STOPPABLE:
            stop_and_escalate(task, f"Decide whether this is still needed. {reason}", current_owner(task))
        else:
            add_system_comment(task, f"This may no longer be needed. {reason}")
        save_task(task, actor)
    # This comes last, so that tasks that are about to be cancelled are not first resumed or escalated.
    for task in cancelled:
        update_waiters(task, actor)
