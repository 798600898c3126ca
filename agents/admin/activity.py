import json

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.http import HttpRequest
from django.utils.html import format_html

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_AGENT, BY_COMPANY
from agents.changes import blocker_changes_in, changes_in, with_names
from agents.models import Activity, MemberRole
from paperclip.lib.admin.cells import link, time_column
from paperclip.lib.admin.paginators import LogPaginator
from paperclip.lib.text import excerpt


def describe_activity(entry: Activity) -> str:
    if entry.from_status:
        delivery = f" ({entry.details['delivery']})" if "delivery" in entry.details else ""
        return f"{entry.from_status} → {entry.to_status}{delivery}".replace("_", " ")
    did = entry.action.partition(".")[2].replace("_", " ")
    if changes := ", ".join(change.field + change.from_and_to for change in changes_in(entry)):
        return f"changed {changes}" if did == "updated" else f"{did}: {changes}"
    return f"{did}: {blocker_changes_in(entry)}" if entry.action == "issue.blockers_changed" else did


@admin.register(Activity)
class ActivityAdmin(BoardAdmin):
    summary = "Who did what, when, and in which run."
    least_role = MemberRole.MEMBER
    paginator = LogPaginator
    ordering = ["-id"]
    sortable_by = ()
    linked_lookups = ("entity_id", "run")
    list_display = ["at", "actor_name", "event", "subject", "remark"]
    list_filter = [BY_COMPANY, BY_AGENT]
    fields = ["at", "company", "actor_name", "event", "subject", "note", "run", "details_json"]

    at = time_column("created_at", "when", sortable=False)

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        listing = super().get_changelist_instance(request)
        listing.result_list = with_names(listing.result_list)
        return listing

    @admin.display(description="did")
    def event(self, entry: Activity) -> str:
        return describe_activity(entry)

    @admin.display(description="to")
    def subject(self, entry: Activity) -> str:
        return link(f"{self.url('changelist')}?entity_id={entry.entity_id}", excerpt(entry.entity_name, 80))

    @admin.display(description="note", empty_value="")
    def remark(self, entry: Activity) -> str:
        return excerpt(entry.note, 120)

    @admin.display(description="details")
    def details_json(self, entry: Activity) -> str:
        return format_html("<pre>{}</pre>", json.dumps(entry.details, indent=2, ensure_ascii=False))
