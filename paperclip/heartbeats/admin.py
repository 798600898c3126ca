from django.contrib import admin
from django.utils.html import format_html, format_html_join

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_AGENT, BY_COMPANY
from agents.models import Run, RunStatus, WakeSource
from paperclip.heartbeats.actions import CancelRun
from paperclip.heartbeats.queries import refusal_lines
from paperclip.lib.admin.cells import NOTHING, list_url, time_column
from paperclip.lib.admin.filters import filter_by
from paperclip.lib.admin.paginators import LogPaginator
from paperclip.lib.text import excerpt


@admin.register(Run)
class RunAdmin(BoardAdmin):
    summary = "Each heartbeat, and how it ended."
    buttons = [CancelRun]
    paginator = LogPaginator
    ordering = ["-id"]
    sortable_by = ()
    list_display = ["__str__", "agent", "state", "source", "began", "took", "problem"]
    list_select_related = ["agent"]
    list_filter = [
        *[BY_COMPANY, filter_by("status", RunStatus.choices)],
        *[BY_AGENT, filter_by("source", WakeSource.choices)],
    ]
    fields = ["agent", "state", "source", "began", "took", "exit_code", "error", "silent", "refused", "output"]

    began = time_column("created_at", "began", sortable=False)

    def took(self, run: Run) -> str:
        return run.duration_text or NOTHING

    @admin.display(empty_value="")
    def problem(self, run: Run) -> str:
        return excerpt(run.error, 120)

    @admin.display(description="refused by the sandbox")
    def refused(self, run: Run) -> str:
        return format_html_join("", "<p>{} {}</p>", refusal_lines(run)) or NOTHING

    @admin.display(description="last output")
    def output(self, run: Run) -> str:
        text = f"{run.stdout_excerpt}\n{run.stderr_excerpt}".strip()
        return format_html("<pre>{}</pre>", text) if text else NOTHING

    def links(self, row: Run) -> dict[str, str]:
        return super().links(row) | {"What it did": list_url("agents_activity", run=row.id)}
