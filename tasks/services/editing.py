"""Updating a task: one request may edit, reassign, comment and move, all or nothing."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.actor import Actor, commenter_service, service
from agents.models import Agent, MemberRole
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.errors import Invalid
from tasks import permissions
from tasks.models import ASSIGNMENT_FIELDS, CLOSED, STOPPABLE, Assignment, Comment, Status, Task
from tasks.models.comments import Why
from tasks.queries.lookup import lock_another, lock_task
from tasks.rules import assignment, moves
from tasks.rules.blocking import apply_comment_to_wait, refuse_repeated_block_comment
from tasks.rules.breakers import count_agent_wake, count_return, reset_breakers
from tasks.rules.comments import add_comment, deliver_mentions
from tasks.rules.dependencies import realign_goals, recheck_open_work, require_open_parent, set_blockers, update_waiters
from tasks.rules.details import DETAIL_FIELDS, set_details
from tasks.rules.gates import require_may_redirect, require_seen
from tasks.rules.lifecycle import record_task_activity
from tasks.rules.line_comments import Remark, with_line_comments
from tasks.rules.moves import cancel_descendants
from tasks.rules.review import set_policy
from tasks.rules.saving import index_brief, save_task
from tasks.serializers.changes import Changes, task_changes
from tasks.services.attachments import attach_to_comment

EDITABLE_FIELDS = (*DETAIL_FIELDS, "execution_policy")
EDITED_COLUMNS = (*EDITABLE_FIELDS, *ASSIGNMENT_FIELDS)
NOT_FOR_ASSIGNEES = {
    "execution_policy": "change its task's review policy",
    "parent_id": "change its task's parent",
    "goal_id": "change its task's goal",
    "project_id": "change its task's project",
    "billing_code": "change its task's billing code",
}


@dataclass
class UpdateComment:
    comment: Comment | None = None
    mentioned: list[Agent] = field(default_factory=list)


@dataclass
class UpdateResult:
    task: Task
    changes: dict[str, Any]
    comment: Comment | None


def update_task(*, actor: Actor, task_id: uuid.UUID, **request: Any) -> UpdateResult:
    """See `apply_update` for what can be asked. An attempt to skip checkout is refused, yet recorded."""
    try:
        return apply_update(actor=actor, task_id=task_id, **request)
    except moves.CheckoutRequired:
        record_bypass_attempt(actor=actor, task_id=task_id)
        raise


@in_transaction
def post_comment(
    *, actor: Actor, task_id: uuid.UUID, body: str, reopen: bool = False, attachment_ids: Sequence[uuid.UUID] = ()
) -> Comment:
    if not reopen and only_comments(actor, task_id):
        comment = add_remark(actor=actor, task_id=task_id, body=body) if body.strip() else None
    else:
        comment = update_task(actor=actor, task_id=task_id, comment=body, reopen=reopen).comment
    if comment is None:
        raise Invalid("comment_required", "A comment cannot be empty.")
    if attachment_ids:
        attach_to_comment(comment, attachment_ids)
    return comment


def only_comments(actor: Actor, task_id: uuid.UUID) -> bool:
    return actor.roles is not None and not actor.has_role(actor.get(Task, task_id).company_id, MemberRole.MEMBER)


@commenter_service
def add_remark(*, actor: Actor, task_id: uuid.UUID, body: str) -> Comment:
    """Add a commenter's comment, which wakes nobody and answers nothing."""
    task = lock_task(actor, task_id)
    comment = add_comment(task, actor, body, by_commenter=True)
    record_task_activity(task, actor, "comment_added", comment)
    task.save_changes()
    return comment


@service
def record_bypass_attempt(*, actor: Actor, task_id: uuid.UUID) -> None:
    task = lock_task(actor, task_id)
    task.bypass_attempts += 1
    record_task_activity(task, actor, "checkout_bypass_refused", "Tried to start it without a checkout.")
    task.save_changes()


@service
def apply_update(
    *,
    actor: Actor,
    task_id: uuid.UUID,
    status: str | None = None,
    comment: str = "",
    reopen: bool = False,
    unblock_descriptor: dict[str, Any] | None = None,
    commit: str = "",
    line_comments: Sequence[Remark] = (),
    **fields: Any,
) -> UpdateResult:
    """`fields` are EDITABLE_FIELDS, ASSIGNMENT_FIELDS and `blocker_ids`. `commit` is the one that a reviewer read."""
    task = lock_task(actor, task_id)
    permissions.require_reader(actor, task)
    new_owner = assignment.requested_assignment(task, fields)
    to = planned_move(task, actor, Status.TODO if reopen and task.is_closed else status, new_owner)
    if to == Status.DONE and task.delivery:
        require_seen(task, actor, commit)
    if line_comments:
        comment = with_line_comments(task, actor, comment, line_comments, commit)
    goes_to_manager = new_owner is not None and assignment.is_handed_to_manager(task, actor, new_owner)
    came_back = new_owner is not None and assignment.counts_as_return(task, actor, new_owner)
    returns = task.returns

    posted = (
        add_update_comment(task, actor, comment, leaving=bool(to or new_owner)) if comment.strip() else UpdateComment()
    )
    why: Why = posted.comment or ""
    if to or goes_to_manager:
        note = f"Moved to “{to.label}” by {actor.name}." if to else ""
        required = to is not None and permissions.person_must_explain(task, to)
        why = moves.explanation(task, actor, posted.comment, note, required=required)
    changes, relinked = apply_fields(task, actor, fields, new_owner)
    if changes or (posted.comment and not to):
        action = "updated" if changes else "comment_added"
        record_task_activity(task, actor, action, "" if to else why, details={"changes": changes} if changes else {})

    if to:
        moves.make_move(task, actor, to, why, unblock_descriptor)
        if goes_to_manager and to == Status.BLOCKED and not (task.breaker or unblock_descriptor):
            assignment.update_wait_after_reassignment(
                task
            )  # the manager has it now, so there is no need to ask the next one up
    else:
        apply_without_move(task, actor, posted, reassigned=new_owner is not None, relinked=bool(relinked))
    if came_back and task.returns == returns:
        count_return(task)
    # A move can change more than was asked: a reopened task may get another assignee.
    changes = task_changes(task, ("status", *EDITED_COLUMNS)) | relinked
    save_and_propagate(task, actor, posted, why)
    return UpdateResult(task, changes, posted.comment)


def planned_move(task: Task, actor: Actor, asked: str | None, new_owner: Assignment | None) -> Status | None:
    """Return the move that was asked for, or that a reassignment implies. It is checked before anything changes."""
    to = moves.requested_move(task, actor, asked) if asked else None
    if new_owner is not None:
        if to in (Status.DONE, Status.IN_REVIEW) or (actor.agent and task.status == Status.IN_REVIEW and not to):
            raise Invalid("stays_assigned", "Finished work stays assigned to its author. Leave the assignee out.")
        if task.is_closed and to is None:
            raise Invalid("task_closed", f"{task.identifier} is {task.status}. Reopen it to reassign it.")
        starts = task.status == Status.BACKLOG and asked is None and not new_owner.is_nobody
        if to is None and (starts or task.status == Status.IN_PROGRESS):
            to = Status.TODO
        if new_owner.is_nobody and task.status == Status.TODO and to is None:
            raise moves.assignee_required()
    if to:
        moves.require_may_move(task, actor, to)
    return to


def add_update_comment(task: Task, actor: Actor, body: str, *, leaving: bool) -> UpdateComment:
    """`leaving` means that the comment explains a move or a handover, so it is never refused as a repeat."""
    if not leaving:
        refuse_repeated_block_comment(task, actor)
    if actor.user:
        reset_breakers(task)
    comment = add_comment(task, actor, body)
    return UpdateComment(comment, deliver_mentions(task, actor, comment))


def apply_fields(
    task: Task, actor: Actor, fields: dict[str, Any], new_owner: Assignment | None
) -> tuple[Changes, Changes]:
    """Apply the fields. Returns the changes to its columns, and those to its blockers."""
    edits = {name: fields[name] for name in EDITABLE_FIELDS if name in fields and fields[name] != getattr(task, name)}
    if edits or "blocker_ids" in fields:
        permissions.require_editor(actor, task)
        if task.is_closed and actor.agent:
            raise Invalid("task_closed", f"{task.identifier} is {task.status}. Create a new task instead.")
    for name in edits.keys() & NOT_FOR_ASSIGNEES.keys():
        permissions.require_not_assignee(actor, task, NOT_FOR_ASSIGNEES[name])
    if edits.keys() & {"project_id", "parent_id"}:
        require_may_redirect(task, actor)
    relinked = set_blockers(task, actor, fields["blocker_ids"] or []) if "blocker_ids" in fields else {}
    set_details(task, actor, edits)
    if "parent_id" in edits and not task.is_closed:
        require_open_parent(task)
    if new_owner:
        assignment.assign(task, actor, new_owner)
    if "execution_policy" in edits:
        set_policy(task, actor, edits["execution_policy"])
    return task_changes(task, EDITED_COLUMNS) if edits or new_owner else {}, relinked


def apply_without_move(task: Task, actor: Actor, posted: UpdateComment, *, reassigned: bool, relinked: bool) -> None:
    """Apply the effects of an update that does not change the status."""
    if relinked:
        recheck_open_work(task)
        if actor.agent and task.ready and not task.stored("ready") and not reassigned:
            count_return(task)  # Otherwise adding and removing a blocker could restart the deadline for ever.
    if reassigned:
        assignment.update_wait_after_reassignment(task)
    elif posted.comment:
        apply_comment_to_wait(task, actor, posted.comment)
    if actor.agent and posted.comment:
        wakes_assignee = task.status in STOPPABLE and any(a != actor.agent for a in permissions.takers(task))
        if posted.mentioned or wakes_assignee:
            count_agent_wake(task)


def save_and_propagate(task: Task, actor: Actor, posted: UpdateComment, why: Why) -> None:
    """Saves the task, and passes the effects on to linked tasks."""
    changed = task.changes()
    save_task(task, actor, posted.comment)
    if changed.keys() & {"title", "description"}:
        index_brief(task, new=False)
    if "goal_id" in changed and task.has_links:
        realign_goals(task.company_id, task.descendants())
    if "status" in changed and task.status == Status.CANCELLED:
        cancel_descendants(task, actor, why)
    if old_parent_id := changed.get("parent_id", [None])[0]:
        old_parent = lock_another(task.company_id, old_parent_id)
        recheck_open_work(old_parent)
        save_task(old_parent, actor)
    if "parent_id" in changed or {*CLOSED, Status.BACKLOG} & set(changed.get("status", ())):
        update_waiters(task, actor)
