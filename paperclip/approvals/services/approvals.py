"""Asking for approval, and deciding."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Any

from django.utils import timezone

from agents.actor import SYSTEM, Actor, commenter_service, referenced, service
from agents.models import Agent, Company, Wake, WakeSource
from agents.services.activity import notify_board, record
from agents.services.wakes import request_heartbeat
from goals.queries import Scope, budget_scope
from paperclip.approvals.models import Approval, ApprovalComment, ApprovalStatus, ApprovalType, Request
from paperclip.approvals.queries import read_approval
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Forbidden, Invalid, NotFound
from paperclip.lib.money import MICROS_PER_CENT, dollars
from paperclip.lib.text import TITLE_LIMIT, as_uuid, excerpt
from tasks.models import Task
from tasks.queries.lookup import lock_another
from tasks.services.board_requests import add_request, drop_request
from tasks.services.editing import post_comment


def lock_approval(actor: Actor, approval_id: uuid.UUID) -> Approval:
    """Lock the company and then the approval, because a change to an approval can affect several tasks."""
    lock_company(read_approval(actor, approval_id).company_id)
    return actor.lock(Approval, approval_id)


def require_requester(actor: Actor, approval: Approval) -> None:
    if actor.agent and actor.agent.id != approval.requested_by_agent_id:
        raise Forbidden("not_yours", "Only the agent that asked can change a request.")


def require_undecided(approval: Approval) -> None:
    if approval.status not in Approval.UNDECIDED:
        raise Invalid("already_decided", f"This approval is already {approval.status}. Make a new request.")


@service
def request_approval(
    *,
    actor: Actor,
    company_id: uuid.UUID,
    type: str,
    payload: dict[str, Any],
    task_ids: Sequence[uuid.UUID] = (),
    requested_by_agent_id: uuid.UUID | None = None,
) -> Approval:
    actor.get(Company, company_id)
    if actor.agent and requested_by_agent_id not in (None, actor.agent.id):
        raise Forbidden("not_you", "You can ask only in your own name.")
    if type == ApprovalType.HIRE:
        raise Invalid(
            "use_agent_hires", "Propose the hire with POST /api/companies/{id}/agent-hires, which asks for you."
        )
    lock_company(company_id)
    fields = title_and_subject(actor, company_id, type, payload)
    if requester := referenced(Agent, company_id, requested_by_agent_id):
        fields["requested_by_agent_id"] = requester.id  # the Board may ask in an agent's name
    approval = open_approval(actor, company_id, type=type, payload=payload, **fields)
    link_tasks(approval, actor, task_ids)
    return approval


def title_and_subject(actor: Actor, company_id: uuid.UUID, kind: str, payload: dict[str, Any]) -> dict[str, Any]:
    """Return the title and subject.

    The server writes a spending request's title, so that it says what approving does.
    """
    if kind != ApprovalType.SPENDING or "amount" not in payload:
        title = next((text for key in ("title", "summary") if isinstance(text := payload.get(key), str) and text), "")
        return {"title": title or ApprovalType(kind).label, "subject_id": None}
    amount, scope_id = payload["amount"], as_uuid(str(payload.get("scopeId") or actor.agent_id or company_id))
    if type(amount) is not int or not 0 < amount <= 10**12 or scope_id is None:
        raise Invalid("bad_amount", "Give amount, the new monthly budget in whole cents, and scopeId as an id.")
    scope = budget_scope(company_id, scope_id)
    return {"title": budget_title(scope, amount * MICROS_PER_CENT), "subject_id": scope.id}


@service
def resubmit_approval(*, actor: Actor, approval_id: uuid.UUID, payload: dict[str, Any] | None = None) -> Approval:
    approval = lock_approval(actor, approval_id)
    require_requester(actor, approval)
    if approval.status != ApprovalStatus.REVISION_REQUESTED:
        raise Invalid("not_in_revision", f"This approval is {approval.status}. Only one sent back can be resubmitted.")
    if payload is not None and approval.type != ApprovalType.HIRE:
        summary = title_and_subject(actor, approval.company_id, approval.type, payload)
        approval.set(payload=payload, title=excerpt(summary["title"]), subject_id=summary["subject_id"])
    approval.set(status=ApprovalStatus.PENDING, decided_at=None, decided_by_user_id=None)
    approval.save_changes()
    record(actor, "approval.resubmitted", approval)
    notify_board(approval, "approval", f"{actor.name} asks again: {approval}")
    task_ids = list(approval.tasks.values_list("id", flat=True))
    approval.tasks.clear()
    link_tasks(approval, SYSTEM, [pk for pk in task_ids if not lock_another(approval.company_id, pk).is_closed])
    return approval


@commenter_service
def comment_on_approval(*, actor: Actor, approval_id: uuid.UUID, body: str) -> ApprovalComment:
    approval = read_approval(actor, approval_id)
    record(actor, "approval.comment_added", approval, note=body)
    return ApprovalComment.objects.create(approval=approval, body=body, **actor.authorship)


@service
def link_approval(*, actor: Actor, approval_id: uuid.UUID, task_id: uuid.UUID) -> Approval:
    approval = lock_approval(actor, approval_id)
    if approval.status != ApprovalStatus.PENDING:
        raise Invalid("already_decided", f"This approval is {approval.status}, so nothing can wait on it.")
    link_tasks(approval, actor, [task_id])
    record(actor, "approval.linked", approval, details={"issueId": task_id})
    return approval


@service
def unlink_approval(*, actor: Actor, approval_id: uuid.UUID, task_id: uuid.UUID) -> None:
    approval = lock_approval(actor, approval_id)
    require_requester(actor, approval)
    if not approval.tasks.filter(id=task_id).exists():
        raise NotFound("link")
    task = lock_another(approval.company_id, task_id)
    approval.tasks.remove(task)
    record(actor, "approval.unlinked", approval, details={"issueId": task_id})
    if approval.status == ApprovalStatus.PENDING:
        drop_request(task, actor)


def open_approval(actor: Actor, company_id: uuid.UUID, *, title: str, notify: bool = True, **fields: Any) -> Approval:
    approval = Approval.objects.create(
        company_id=company_id,
        title=excerpt(title, TITLE_LIMIT),
        requested_by_user_id=actor.user_id,
        **{"requested_by_agent_id": actor.agent_id} | fields,
    )
    record(actor, "approval.created", approval)
    if notify:
        notify_board(approval, "approval", f"{actor.name} asks for approval: {approval}")
    return approval


def link_tasks(approval: Approval, actor: Actor, task_ids: Iterable[uuid.UUID]) -> None:
    for task_id in sorted(set(task_ids) - set(approval.tasks.values_list("id", flat=True))):
        referenced(Task, approval.company_id, task_id)
        task = lock_another(approval.company_id, task_id)
        add_request(task, actor)
        approval.tasks.add(task)


def close_approval(approval: Approval, actor: Actor, status: ApprovalStatus, note: str = "") -> None:
    """Record the Board's decision, pass linked tasks back to their assignees, and wake whoever asked."""
    lock_company(approval.company_id)
    was_pending = approval.status == ApprovalStatus.PENDING
    record_outcome(approval, actor, status, note)
    tasks = list(approval.tasks.only("status", "assignee_agent_id").order_by("id"))
    context = {"approvalId": str(approval.id), "approvalStatus": status, "issueIds": [str(task.id) for task in tasks]}
    words = f"{status.label}: {quoted(approval.title)}\n\n{note}".strip()
    wake_requester(approval, f"approval_{status}", context | {"decision": excerpt(words)}, tasks)
    for task in tasks:
        if was_pending:
            drop_request(lock_another(approval.company_id, task.id), actor, decided=True)
        post_comment(actor=actor, task_id=task.id, body=words)


def cancel_approval(approval: Approval, note: str) -> None:
    """Close an approval with no decision. Nobody is woken, because there is nothing to act on."""
    if approval.status == ApprovalStatus.PENDING:
        for task_id in approval.tasks.order_by("id").values_list("id", flat=True):
            drop_request(lock_another(approval.company_id, task_id), SYSTEM)
    record_outcome(approval, SYSTEM, ApprovalStatus.CANCELLED, note)


def record_outcome(approval: Approval, actor: Actor, status: ApprovalStatus, note: str) -> None:
    approval.set(status=status, decision_note=note, decided_by_user_id=actor.user_id, decided_at=timezone.now())
    approval.save_changes()
    record(actor, f"approval.{status}", approval, note=note)


def close_approvals_about(
    subject: Any, actor: Actor, approval_type: str, status: ApprovalStatus, note: str = ""
) -> None:
    """Close the undecided approvals about `subject`, because the Board has decided the matter in another way."""
    about = Approval.objects.filter(subject_id=subject.id, type=approval_type, status__in=Approval.UNDECIDED)
    for approval in about:
        close_approval(approval, actor, status, note)


def quoted(text: str) -> str:
    """Format an agent's text as code for the Board's comment, so that it mentions nobody and has no markup."""
    return f"`{' '.join(text.replace('`', ' ').split())}`"


def wake_requester(request: Request, reason: str, context: dict[str, Any], tasks: list[Task]) -> None:
    """Wake the agent that asked.

    If it has none of these tasks open, the wake must start a run even with an empty inbox.
    """
    agent: Agent | None = request.requested_by_agent
    if agent is None:
        return
    own = next((task for task in tasks if task.assignee_agent_id == agent.id and not task.is_closed), None)
    Wake.objects.create(
        agent=agent,
        source=WakeSource.AUTOMATION,
        reason=reason,
        task_id=own.id if own else None,
        is_manual=own is None,
        context=context,
    )
    request_heartbeat(agent)


def budget_title(scope: Scope, micros: int) -> str:
    return f"Set the monthly budget of {scope} to {dollars(micros)}"
