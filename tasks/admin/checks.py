from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.models import MemberRole
from paperclip.lib.admin.cells import NOTHING, link, time_column
from paperclip.lib.admin.filters import filter_by
from paperclip.lib.admin.paginators import LogPaginator
from paperclip.lib.text import printable
from tasks.admin.filters import BY_PROJECT
from tasks.models import Check, CheckStatus, TaskBranch


@admin.register(Check)
class CheckAdmin(BoardAdmin):
    summary = "Each run of a project's check command, and its output."
    least_role = MemberRole.MEMBER
    paginator = LogPaginator
    ordering = ["-id"]
    sortable_by = ()
    list_display = ["__str__", "project", "state", "began", "ending", "company"]
    list_select_related = ["company", "project"]
    list_filter = [BY_COMPANY, filter_by("status", CheckStatus.choices), BY_PROJECT]
    fields = ["project", "commit", "state", "began", "ended", "ending", "shown_on", "log"]

    began = time_column("created_at", "began", sortable=False)
    ended = time_column("finished_at", "ended", sortable=False)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).defer("output", "project__description")

    @admin.display(description="latest check of")
    def shown_on(self, check: Check) -> str:
        branches = TaskBranch.objects.filter(latest_check=check).select_related("task").order_by("task__number")
        links = ([link(branch.get_absolute_url(), branch.task)] for branch in branches)
        return format_html_join("", "<div>{}</div>", links) or NOTHING

    @admin.display(description="end of its output")
    def log(self, check: Check) -> str:
        return format_html("<pre>{}</pre>", printable(check.output)) if check.output else NOTHING
