from django.contrib import admin
from django.utils.html import format_html_join

from agents.admin.base import history_url
from agents.admin.filters import BY_COMPANY
from paperclip.approvals.admin import RequestAdmin, as_lines
from paperclip.approvals.facts import facts_of
from paperclip.approvals.models import Approval, ApprovalStatus, ApprovalType
from paperclip.company.actions.approvals import Approve, Reject, RequestRevision
from paperclip.lib.admin.cells import NOTHING, link
from paperclip.lib.admin.filters import filter_by


@admin.register(Approval)
class ApprovalAdmin(RequestAdmin):
    summary = "Hires, spending and other requests that the Board decides."
    buttons = [Approve, RequestRevision, Reject]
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
