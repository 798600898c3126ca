"""What workers report about a task at its gates."""

import functools
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Concatenate, ParamSpec

from django.utils import timezone

from agents.actor import SYSTEM, Actor
from agents.models import CompanyStatus
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.errors import Refusal
from paperclip.lib.text import code_block, excerpt
from tasks.events import CHECKED, LANDED, queue_code_event
from tasks.models import ChangedFile, Check, CheckStatus, Delivery, Party, ReviewWish, Status, Task, TaskBranch
from tasks.models.branches import TASK_BRANCHES, short
from tasks.queries.lineage import parents_in_project
from tasks.queries.lookup import lock_another, lock_task
from tasks.rules import finishing, gates
from tasks.rules.breakers import count_return
from tasks.rules.comments import add_comment, add_system_comment
from tasks.rules.dependencies import update_waiters
from tasks.rules.lifecycle import move, record_task_activity
from tasks.rules.review import choose_reviewer, inherit_review
from tasks.rules.saving import save_task
from tasks.rules.waiting import escalate_block, escalate_stall, wait_on_assignee, wait_on_reviewer, wait_on_server
from tasks.services.branches import Snapshot, store_snapshot

RETRY_EVERY = timedelta(minutes=1)
MAX_NAMED_FILES = 20
CHECK_RESULT = ("status", "ending", "exit_code", "output", "finished_at")

P = ParamSpec("P")


@dataclass(frozen=True)
class Ticket:
    """Names one stay of a task at a gate, and the lease under which a worker has it."""

    task_id: uuid.UUID
    gate: str
    round: int
    lease_id: uuid.UUID | None


def lock_if_current(ticket: Ticket) -> Task | None:
    """The branch is locked too, so that no other worker can take its lease before this transaction ends."""
    task = lock_task(SYSTEM, ticket.task_id)
    task.branch = branch = TaskBranch.objects.select_for_update(no_key=True).get(task=task)
    return task if ticket == Ticket(task.id, task.delivery, branch.round, branch.lease_id) else None


def report(apply: Callable[Concatenate[Task, P], None]) -> Callable[Concatenate[Ticket, P], bool]:
    """Decorate what a worker reports. It is applied only if the task is still where the worker found it."""

    @in_transaction
    @functools.wraps(apply)
    def run(ticket: Ticket, /, *args: P.args, **kwargs: P.kwargs) -> bool:
        if not (task := lock_if_current(ticket)):
            return False
        apply(task, *args, **kwargs)
        save(task, SYSTEM)
        return True

    return run


def save(task: Task, actor: Actor) -> None:
    has_closed = task.is_closed and task.status != task.stored("status")
    task.branch.save_changes()
    save_task(task, actor)
    if has_closed:
        update_waiters(task, actor)


def listed(names: list[str]) -> str:
    """Return names that an agent chose as a block of code, which no name can close."""
    lines = [" ".join(name.split()) for name in names[:MAX_NAMED_FILES]]
    lines += [f"and {len(names) - MAX_NAMED_FILES:,} more"] * (len(names) > MAX_NAMED_FILES)
    return code_block("\n".join(lines))


@report
def show_changes(task: Task, snapshot: Snapshot) -> None:
    store_snapshot(task.branch, snapshot)


@report
def note_merge(task: Task, commit: str) -> None:
    """With no commit, the target has lost the work that once landed there."""
    task.branch.set(landed_commit=commit, landed_at=timezone.now() if commit else None)
    if commit:
        queue_code_event(LANDED, task, task.branch.latest_check)


@report
def show_check(task: Task, check: Check) -> None:
    task.branch.latest_check = check


@in_transaction
def record_check(check: Check, task_ids: list[uuid.UUID]) -> None:
    """Store how a check of these tasks has ended, and tell the webhooks."""
    Check.objects.filter(id=check.id).update(**{name: getattr(check, name) for name in CHECK_RESULT})
    if check.status != CheckStatus.INTERRUPTED:
        wanting = Task.objects.filter(id__in=task_ids, company__webhook_events__contains=[CHECKED])
        for task in wanting.select_related("company", "branch"):
            queue_code_event(CHECKED, task, check)


@report
def send_back(task: Task, reason: str, check: Check | None = None) -> None:
    """The author must mend something. This counts as a return, so a loop ends at a person."""
    task.branch.latest_check = check or task.branch.latest_check
    return_to_author(task, reason)


def return_to_author(task: Task, reason: str) -> None:
    leave_gates(task, reason)
    if task.assignee_agent_id:
        count_return(task)


def leave_gates(task: Task, reason: str) -> None:
    comment = add_comment(task, SYSTEM, reason)
    move(task, Status.TODO, SYSTEM, comment)
    task.set(review_stage=0, breaker="")
    if task.is_assigned_or_offered:
        wait_on_assignee(task)
    else:
        # Its author has left, and nobody took their place.
        move(task, Status.BLOCKED, SYSTEM, comment)
        escalate_block(task, comment, None)


@report
def hold(task: Task, reason: str, trouble: str, check: Check | None = None) -> None:
    """No agent can mend this, so the Board is told, once for each `trouble`. A worker looks again every minute."""
    branch = task.branch
    if branch.trouble != trouble or task.waiting_on != Party.BOARD:
        add_system_comment(task, reason)
        escalate_stall(task, excerpt(reason.partition("\n\n")[0]), None)
    branch.set(trouble=trouble, due_at=timezone.now() + RETRY_EVERY, latest_check=check or branch.latest_check)


@report
def wait(task: Task, /, delay: timedelta, **columns: object) -> None:
    """Nothing is wrong, and nothing can be done yet. `columns` are set on the task's branch."""
    if task.branch.trouble:
        wait_on_server(task)
    task.branch.set(trouble="", due_at=timezone.now() + delay, **columns)


@report
def check_again(task: Task, reason: str) -> None:
    """This counts as a return, because a reviewer that commits in each of its runs would otherwise go on for ever."""
    task.returns += 1
    restart_checks(task, reason)


def restart_checks(task: Task, reason: str) -> None:
    add_system_comment(task, reason)
    task.review_stage = 0
    gates.queue_at(task, Delivery.CHECKS)


@report
def pass_checks(task: Task, *, has_changes: bool, note: str = "") -> None:
    branch = task.branch
    if note:
        add_system_comment(task, note)
    if has_changes and task.parent_id and not parents_in_project(task):
        inherit_review(task)
    protected = unapproved_protected_files(task) if has_changes else []
    branch.set(trouble="", needs_person=bool(protected))
    if protected:
        add_system_comment(task, f"It changes protected paths, so a person must approve it:\n\n{listed(protected)}")
    if branch.reviewed != branch.head:
        branch.set(reviewed=branch.head, replaced_at=timezone.now() if branch.reviewed else None)
    # An approval is for one commit, so a task that has had one needs another.
    was_approved = has_changes and task.review_outcome == "approved"
    if branch.review_wish == ReviewWish.IF_CHANGED and not has_changes:
        finish_unchanged(task)
    elif branch.review_wish or was_approved or finishing.needs_review(task):
        task.delivery = Delivery.REVIEW
        is_looping = task.returns >= task.company.max_returns_before_board and was_approved
        wait_on_reviewer(task, None if is_looping else choose_reviewer(task))
    elif has_changes:
        finishing.pass_review(task)
    else:
        finish_unchanged(task)


def unapproved_protected_files(task: Task) -> list[str]:
    """A person who approved a file in a subtask or a blocker is not asked about the same content again."""
    if not (files := list(task.branch.files.filter(is_protected=True).values_list("path", "version"))):
        return []
    delivered = ChangedFile.objects.filter(is_protected=True, branch__task__status=Status.DONE)
    delivered = delivered.filter(branch__task__project=task.project)
    related = delivered.filter(branch__task__ancestor_ids__contains=[task.id], branch__task__parent__isnull=False)
    # What a blocker has landed may have been replaced since, and going back to it is a new change.
    related = related | delivered.filter(branch__task__dependents__task=task, branch__landed_at=None)
    approved = set(related.filter(branch__needs_person=False).values_list("path", "version"))
    return [path for path, version in files if (path, version) not in approved]


def finish_unchanged(task: Task) -> None:
    if task.branch.landed_at:
        finish(task, Delivery.LANDED, "Its work has landed already.")
    else:
        finish(task, Delivery.UNCHANGED, "No code changed.")


def finish(task: Task, delivery: Delivery, note: str) -> None:
    try:
        finishing.require_may_finish(task, SYSTEM)
    except Refusal as refusal:
        # It was given a subtask, a blocker or a question while it was at a gate.
        leave_gates(task, f"{note} {refusal.message}")
    else:
        finishing.complete(task, SYSTEM, note, delivery)


@report
def leave_on_branch(task: Task) -> None:
    finish(task, Delivery.ON_BRANCH, f"Its work is on {task.branch.name}, at {short(task.branch.head)}.")


@in_transaction
def may_land(ticket: Ticket) -> bool:
    """Ask this just before the target is moved. A task that can no longer finish is returned."""
    if not (task := lock_if_current(ticket)) or task.company.status != CompanyStatus.ACTIVE:
        return False
    try:
        finishing.require_may_finish(task, SYSTEM)
    except Refusal:
        finish(task, Delivery.LANDED, "It has not landed.")
        save(task, SYSTEM)
        return False
    return True


@in_transaction
def record_landing(ticket: Ticket, head: str, target: str, commit: str, check: Check | None = None) -> None:
    """The work has landed. That is recorded even if the task was cancelled or returned at the same moment."""
    task = lock_task(SYSTEM, ticket.task_id)
    branch, note = task.branch, f"It landed on {target}, at {short(commit)}."
    is_same_stay = (task.delivery, branch.round) == (ticket.gate, ticket.round)
    is_awaited = is_same_stay or (task.delivery == Delivery.LANDING and branch.head == head)
    if branch.head == head and branch.landed_commit != commit:
        branch.set(landed_commit=commit, landed_at=timezone.now(), target=target, trouble="")
        branch.latest_check = check or branch.latest_check
        record_task_activity(task, SYSTEM, "landed", note, details={"target": target, "commit": commit})
        queue_code_event(LANDED, task, branch.latest_check)
        if check and not target.startswith(TASK_BRANCHES):
            Check.objects.filter(id=check.id).update(is_of_target=True)
        if not is_awaited:
            add_system_comment(task, f"{note} That happened before it could be stopped.")
        recheck_parent(task, target)
    if is_awaited:
        finish(task, Delivery.LANDED, note)
    save(task, SYSTEM)


def recheck_parent(task: Task, target: str) -> None:
    """A parent that is at a gate would otherwise finish with its earlier commit, and leave this work behind."""
    if task.parent_id:
        parent = lock_another(task.company_id, task.parent_id)
        if parent.delivery and not parent.is_closed and parent.branch.name == target:
            restart_checks(parent, f"{task.identifier} has landed on its branch, so it is checked and reviewed again.")
            save(parent, SYSTEM)
