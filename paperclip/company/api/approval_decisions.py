import uuid

from agents.api.routing import Call, api
from paperclip.approvals import serializers
from paperclip.approvals.api import APPROVAL
from paperclip.approvals.models import Approval, ApprovalStatus
from paperclip.approvals.serializers import ApprovalSerializer
from paperclip.company.services.approval_decisions import decide_approval


def declare_decision(verb: str, status: ApprovalStatus) -> None:
    def decide(call: Call, approval_id: uuid.UUID) -> Approval:
        return decide_approval(actor=call.actor, approval_id=approval_id, status=status, **call.body)

    decide.__name__ = f"{verb.replace('-', '_')}_approval"
    api.post(f"{APPROVAL}/{verb}", body=serializers.Decision, reply=ApprovalSerializer)(decide)


declare_decision("approve", ApprovalStatus.APPROVED)
declare_decision("reject", ApprovalStatus.REJECTED)
declare_decision("request-revision", ApprovalStatus.REVISION_REQUESTED)
