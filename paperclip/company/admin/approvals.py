from typing import Any

from django import forms
from django.contrib import admin
from django.utils.html import format_html_join

from agents.actor import Actor
from agents.admin.actions import Confirmation, RowAction
from agents.admin.base import history_url
from agents.admin.filters import BY_COMPANY
from paperclip.approvals.admin import RequestAdmin, as_lines
from paperclip.approvals.facts import facts_of
from paperclip.approvals.models import Approval, ApprovalStatus, ApprovalType
from paperclip.company.services.approval_decisions import decide_approval
from paperclip.lib.admin.cells import NOTHING, link
from paperclip.lib.admin.filters import filter_by
from paperclip.lib.text import BODY_LIMIT


class Note(Confirmation):
    note = forms.CharField(
        required=False,
        max_length=BODY_LIMIT // 2,
        widget=forms.Textarea({"rows": 3}),
        help_text="Whoever asked is woken, and reads this.",
    )


def decision(name: str, label: str, status: ApprovalStatus, **options: Any) -> RowAction:
    def decide(actor: Actor, approval: Approval, note: str) -> None:
        decide_approval(actor=actor, approval_id=approval.id, status=status, note=note)

    options.setdefault("applies", lambda approval: approval.status in Approval.UNDECIDED)
    return RowAction(name, label, status.label.lower(), decide, form=Note, watched=("status", "payload"), **options)


@admin.register(Approval)
class ApprovalAdmin(RequestAdmin):
    summary = "Hires, spending and other requests that the Board decides."
    row_actions = [
        decision("approve", "Approve", ApprovalStatus.APPROVED),
        decision(
            "revise",
            "Request revision",
            ApprovalStatus.REVISION_REQUESTED,
            applies=lambda approval: approval.status == ApprovalStatus.PENDING and bool(approval.requested_by_agent_id),
        ),
        decision(
            "reject",
            "Reject",
            ApprovalStatus.REJECTED,
            explanation="Rejecting a hire terminates that agent.",
            is_drastic=True,
        ),
    ]
    list_display = ["title", "type", "state", "asked_by", "created", "company"]
    list_select_related = ["company", "requested_by_agent", "requested_by_user"]
    list_filter = [BY_COMPANY, filter_by("status", ApprovalStatus.choices), filter_by("type", ApprovalType.choices)]
    fields = ["type", "state", "asked_by", "created", "details", "linked_tasks", "decided_by", "decision_note"]

    def details(self, approval: Approval) -> str:
        return as_lines(facts_of(approval))

    def linked_tasks(self, approval: Approval) -> str:
        tasks = approval.tasks.select_related("company").order_by("number")
        return format_html_join(", ", "{}", ([link(task.get_absolute_url(), task)] for task in tasks)) or NOTHING

    def links(self, row: Approval) -> dict[str, str]:
        return super().links(row) | {"History": history_url(row)}
