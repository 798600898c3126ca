from django.contrib import admin

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_AGENT, BY_COMPANY
from paperclip.costs.models import Cost
from paperclip.costs.usage import TOKEN_KINDS, Basis
from paperclip.lib.admin.cells import time_column
from paperclip.lib.admin.filters import filter_by
from paperclip.lib.admin.paginators import LogPaginator
from paperclip.lib.money import dollars


@admin.register(Cost)
class CostAdmin(BoardAdmin):
    summary = "What each run used, task by task."
    paginator = LogPaginator
    ordering = ["-occurred_at", "-id"]
    sortable_by = ()
    linked_lookups = ("project",)
    list_display = ["at", "agent", "task", "model", "tokens", "amount", "company"]
    list_select_related = ["company", "agent", "task"]
    list_filter = [BY_COMPANY, BY_AGENT, filter_by("basis", Basis.choices)]
    fields = [
        *["at", "amount", "basis", "agent", "run", "task", "goal", "project", "billing_code"],
        *["provider", "biller", "model", *TOKEN_KINDS],
    ]

    at = time_column("occurred_at", "when", sortable=False)

    def tokens(self, cost: Cost) -> str:
        return f"{sum(getattr(cost, kind) for kind in TOKEN_KINDS):,}"

    def amount(self, cost: Cost) -> str:
        if cost.micros is None:
            return "Subscription" if cost.basis == Basis.COVERED else "Unknown"
        return "≈ " * (cost.basis == Basis.ESTIMATED) + dollars(cost.micros)
