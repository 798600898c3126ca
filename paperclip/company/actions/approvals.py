import json
from typing import Any, ClassVar

from agents.forms.action import Action
from agents.forms.viewer import BaseViewer
from agents.models import MemberRole
from goals.queries import budget_scope
from paperclip.approvals.facts import facts_of
from paperclip.approvals.models import Approval, ApprovalStatus, ApprovalType
from paperclip.approvals.services.approvals import comment_on_approval
from paperclip.company.services.approval_decisions import decide_approval
from paperclip.lib.forms import Prose
from paperclip.lib.text import BODY_LIMIT


class Decide(Action):
    model, watched = Approval, ["status", "terms"]
    decision: ClassVar[ApprovalStatus]
    comment = Prose(max_length=BODY_LIMIT // 2)

    @classmethod
    def state(cls, row: Approval) -> dict[str, Any]:
        terms: list[Any] = [json.dumps(row.payload, sort_keys=True)]
        if row.subject_id:
            subject = budget_scope(row.company_id, row.subject_id)
            terms.append(subject.updated_at if row.type == ApprovalType.HIRE else subject.budget_monthly_micros)
        return {"status": row.status, "terms": terms}

    @classmethod
    def describe(cls, row: Approval) -> str:
        return "\n".join([f"{row.get_status_display()}.", *(f"{fact.label}: {fact.text}" for fact in facts_of(row))])

    @classmethod
    def role_for(cls, row: Approval) -> MemberRole:
        """Only an admin decides on a hire or a budget."""
        return MemberRole.ADMIN if row.subject_id else MemberRole.MEMBER

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Approval) -> bool:
        return row.status in Approval.UNDECIDED

    def run(self, row: Approval) -> None:
        decide_approval(actor=self.actor, approval_id=row.id, status=self.decision, note=self.cleaned_data["comment"])


class Approve(Decide):
    name, label, done, decision = "approve", "Approve", "Approved: {}", ApprovalStatus.APPROVED
    prompt, symbol = "A note for whoever asked (optional)", "check"


class RequestRevision(Decide):
    name, label, done = "request_revision", "Request revision", "Revision requested: {}"
    decision, prompt = ApprovalStatus.REVISION_REQUESTED, "What must change?"
    comment = Prose(max_length=BODY_LIMIT // 2, required=True)

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Approval) -> bool:
        can_revise = row.status == ApprovalStatus.PENDING and bool(row.requested_by_agent_id)
        return can_revise and super().applies(viewer, row)


class Reject(Decide):
    name, label, done, decision = "reject", "Reject", "Rejected: {}", ApprovalStatus.REJECTED
    note, prompt, is_drastic = "You cannot undo this. A rejected hire never runs.", "Why not? (optional)", True


class CommentOnApproval(Action):
    name, model, label, done = "comment_on_approval", Approval, "Comment", "Commented on {}."
    role = MemberRole.COMMENTER
    comment = Prose(required=True)

    def run(self, row: Approval) -> None:
        comment_on_approval(actor=self.actor, approval_id=row.id, body=self.cleaned_data["comment"])
