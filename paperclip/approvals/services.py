"""Asking for approval, and deciding."""

import uuid
from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet

from agents.activity import notify_board, record
from agents.actor import SYSTEM, Actor, lock_row, operation, referenced
from agents.db.locking import lock_company
from agents.directory import as_uuid
from agents.errors import Forbidden, Invalid, NotFound
from agents.models import Agent, Company
from agents.rest.serializers import MICROS_PER_CENT
from agents.text import excerpt
from paperclip.approvals.models import Approval, ApprovalComment, ApprovalStatus, ApprovalType
from paperclip.approvals.records import conclude, link_tasks, open_approval
from paperclip.costs.budgets import budget_title
from paperclip.costs.services import budget_scope, set_budget
from paperclip.staffing.services import approve_hire, terminate_agent
from tasks.board_requests import drop_request
from tasks.store import lock_another


def visible_approvals(actor: Actor, approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """An agent sees what it and its reports asked for, and what its own tasks wait on."""
    if actor.leads_company:
        return actor.scope(approvals)
    me = actor.require_agent()
    on_own_tasks = Approval.tasks.through.objects.filter(task__assignee_agent=me).values("approval_id")
    asked = Q(requested_by_agent=me) | Q(requested_by_agent__ancestor_ids__contains=[me.id])
    return approvals.filter(asked | Q(id__in=on_own_tasks))


def read_approval(actor: Actor, approval_id: uuid.UUID) -> Approval:
    approval = actor.get(Approval, approval_id)
    if not actor.leads_company and not visible_approvals(actor, Approval.objects.filter(id=approval_id)).exists():
        raise Forbidden("not_visible", "This approval is not yours to see.")
    return approval


def lock_approval(actor: Actor, approval_id: uuid.UUID) -> Approval:
    """Approvals reach several tasks, so they change under the company's lock."""
    lock_company(read_approval(actor, approval_id).company_id)
    return actor.lock(Approval, approval_id)


def require_requester(actor: Actor, approval: Approval) -> None:
    if actor.agent and actor.agent.id != approval.requested_by_agent_id:
        raise Forbidden("not_yours", "Only the agent that asked can change a request.")


def require_undecided(approval: Approval) -> None:
    if approval.status not in Approval.UNDECIDED:
        raise Invalid("already_decided", f"This approval is already {approval.status}. Make a new request.")


@operation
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
    fields = summarise(actor, company_id, type, payload)
    if requester := referenced(Agent, company_id, requested_by_agent_id):
        fields["requested_by_agent_id"] = requester.id  # the Board may ask in an agent's name
    approval = open_approval(actor, company_id, type=type, payload=payload, **fields)
    link_tasks(approval, actor, task_ids)
    return approval


def summarise(actor: Actor, company_id: uuid.UUID, kind: str, payload: dict[str, Any]) -> dict[str, Any]:
    """Its title and subject. The server words a spending request, so that it says what approving does."""
    if kind != ApprovalType.SPENDING or "amount" not in payload:
        title = next((text for key in ("title", "summary") if isinstance(text := payload.get(key), str) and text), "")
        return {"title": title or ApprovalType(kind).label, "subject_id": None}
    amount, scope_id = payload["amount"], as_uuid(str(payload.get("scopeId") or actor.agent_id or company_id))
    if type(amount) is not int or not 0 < amount <= 10**12 or scope_id is None:
        raise Invalid("bad_amount", "Give amount, the new monthly budget in whole cents, and scopeId as an id.")
    scope = budget_scope(company_id, scope_id)
    return {"title": budget_title(scope, amount * MICROS_PER_CENT), "subject_id": scope.id}


@operation
def decide_approval(*, actor: Actor, approval_id: uuid.UUID, status: ApprovalStatus, note: str = "") -> Approval:
    """Repeating a decision changes nothing, and reversing one is refused."""
    approval = lock_approval(actor, approval_id)
    actor.require_board("decide on an approval")
    if approval.status == status:
        return approval
    require_undecided(approval)
    if status == ApprovalStatus.REVISION_REQUESTED and not (note.strip() and approval.requested_by_agent_id):
        raise Invalid("note_required", "Only an agent's request can be revised. Say in a note what should change.")
    subject_id, approved = approval.subject_id, status == ApprovalStatus.APPROVED
    if subject_id and approval.type == ApprovalType.HIRE and status != ApprovalStatus.REVISION_REQUESTED:
        # Either of these concludes the approval.
        (approve_hire if approved else terminate_agent)(actor=actor, agent_id=subject_id, note=note)
        return actor.get(Approval, approval_id)
    if subject_id and approved:
        scope = budget_scope(approval.company_id, subject_id)
        if isinstance(scope, Agent):
            lock_row(Agent, scope.id)  # before any task: the lock order
        conclude(approval, actor, status, note)
        set_budget(actor=actor, scope=scope, budget_monthly_micros=approval.payload["amount"] * MICROS_PER_CENT)
    else:
        conclude(approval, actor, status, note)
    return approval


@operation
def resubmit_approval(*, actor: Actor, approval_id: uuid.UUID, payload: dict[str, Any] | None = None) -> Approval:
    approval = lock_approval(actor, approval_id)
    require_requester(actor, approval)
    if approval.status != ApprovalStatus.REVISION_REQUESTED:
        raise Invalid("not_in_revision", f"This approval is {approval.status}. Only one sent back can be resubmitted.")
    if payload is not None and approval.type != ApprovalType.HIRE:
        summary = summarise(actor, approval.company_id, approval.type, payload)
        approval.set(payload=payload, title=excerpt(summary["title"]), subject_id=summary["subject_id"])
    approval.set(status=ApprovalStatus.PENDING, decided_at=None, decided_by_user_id=None)
    approval.save_changes()
    record(actor, "approval.resubmitted", approval)
    notify_board(approval, "approval", f"{actor.name} asks again: {approval}")
    task_ids = list(approval.tasks.values_list("id", flat=True))
    approval.tasks.clear()
    link_tasks(approval, SYSTEM, [pk for pk in task_ids if not lock_another(approval.company_id, pk).is_closed])
    return approval


@operation
def comment_on_approval(*, actor: Actor, approval_id: uuid.UUID, body: str) -> ApprovalComment:
    approval = read_approval(actor, approval_id)
    record(actor, "approval.comment_added", approval, note=body)
    return ApprovalComment.objects.create(approval=approval, body=body, **actor.authorship)


@operation
def link_approval(*, actor: Actor, approval_id: uuid.UUID, task_id: uuid.UUID) -> Approval:
    approval = lock_approval(actor, approval_id)
    if approval.status != ApprovalStatus.PENDING:
        raise Invalid("already_decided", f"This approval is {approval.status}, so nothing can wait on it.")
    link_tasks(approval, actor, [task_id])
    record(actor, "approval.linked", approval, details={"issueId": task_id})
    return approval


@operation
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
