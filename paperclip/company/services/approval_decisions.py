import uuid

from agents.actor import SYSTEM, Actor, service
from agents.models import Agent
from goals.queries import Scope, budget_scope
from paperclip.approvals.budget_requests import is_already_met, requested_micros
from paperclip.approvals.models import Approval, ApprovalStatus, ApprovalType
from paperclip.approvals.services.approvals import close_approval, comment_on_approval, lock_approval, require_undecided
from paperclip.company.services.agents import approve_hire, terminate_agent
from paperclip.company.services.budgets import set_budget
from paperclip.lib.db.locking import lock_row
from paperclip.lib.errors import Invalid
from paperclip.lib.money import dollars


@service
def decide_approval(*, actor: Actor, approval_id: uuid.UUID, status: ApprovalStatus, note: str = "") -> Approval:
    """Repeating a decision changes nothing, and reversing one is refused."""
    approval = lock_approval(actor, approval_id)
    actor.require_board("decide on an approval")
    if approval.subject_id:
        actor.require_admin(approval.company_id, "decide on a hire or a budget")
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
            lock_row(Agent, scope.id)  # The lock order requires this before any task is locked.
        close_approval(approval, actor, status, note)
        grant_budget(approval, actor, scope)
    else:
        close_approval(approval, actor, status, note)
    return approval


def grant_budget(approval: Approval, actor: Actor, scope: Scope) -> None:
    locked: Scope = lock_row(type(scope), scope.id)  # The limit may have been raised since it was read.
    if is_already_met(approval, locked):
        kept = f"The limit was already {dollars(locked.budget_monthly_micros)}, so it was not changed."
        comment_on_approval(actor=SYSTEM, approval_id=approval.id, body=kept)
    else:
        set_budget(actor=actor, scope=locked, budget_monthly_micros=requested_micros(approval))
