"""Cancels approvals whose tasks are all cancelled. A job does this, because tasks know nothing of approvals."""

from agents.actor import SYSTEM
from agents.models import Agent, AgentStatus
from paperclip.approvals.models import Approval, ApprovalType
from paperclip.approvals.queries import unneeded_approvals
from paperclip.approvals.services.approvals import cancel_approval, lock_approval
from paperclip.company.services.agents import terminate_agent
from paperclip.lib.db.locking import in_transaction, lock_row
from paperclip.lib.jobs import process_each


def cancel_unneeded_approvals() -> None:
    process_each(unneeded_approvals().only("id"), cancel_if_unneeded)


@in_transaction
def cancel_if_unneeded(found: Approval) -> None:
    """A proposed hire ends with its approval, as it does when the Board rejects it."""
    approval = lock_approval(SYSTEM, found.id)
    if not unneeded_approvals().filter(id=approval.id).exists():
        return
    hire_id = approval.subject_id if approval.type == ApprovalType.HIRE else None
    hire = lock_row(Agent, hire_id) if hire_id else None  # The lock order requires this before any task is locked.
    cancel_approval(approval, "Every task that waited on it was cancelled.")
    if hire and hire.status == AgentStatus.PENDING_APPROVAL:
        terminate_agent(actor=SYSTEM, agent_id=hire.id)
