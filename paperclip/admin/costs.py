from django.contrib import admin

from agents.admin_base.lists import BY_AGENT, BY_COMPANY, LogPaginator, filter_by, time_column
from agents.admin_base.options import BoardAdmin
from paperclip.costs.models import Cost
from paperclip.costs.usage import TOKEN_KINDS, Basis, dollars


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
