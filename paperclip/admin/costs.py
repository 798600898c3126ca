"""Costs, and the budgets of companies and projects: setting one can warn the Board and wake agents."""

from typing import Any

from django.contrib import admin

from agents import admin as companies
from agents.admin_base.forms import BudgetForm
from agents.admin_base.lists import BY_AGENT, BY_COMPANY, LogPaginator, filter_by, time_column
from agents.admin_base.options import BoardAdmin, list_url
from agents.db.locking import in_transaction
from agents.models import Company
from goals.models import Project
from paperclip.costs.models import Cost
from paperclip.costs.services import set_budget
from paperclip.costs.usage import TOKEN_KINDS, Basis, dollars
from tasks.admin import goals

LIMITS = ("budget_monthly_micros", "budget_monthly_tokens")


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


class EnforcedBudgetForm(BudgetForm):
    @in_transaction
    def update(self, fields: dict[str, Any], expected: dict[str, Any]) -> Any:
        limits = {name: fields.pop(name) for name in LIMITS if name in fields}
        row = super().update(fields, expected)
        return set_budget(actor=self.actor, scope=row, **limits) if limits else row


class CompanyForm(EnforcedBudgetForm, companies.CompanyForm):
    pass


class ProjectForm(EnforcedBudgetForm, goals.ProjectForm):
    pass


admin.site.unregister([Company, Project])


@admin.register(Company)
class CompanyAdmin(companies.CompanyAdmin):
    form = CompanyForm

    def links(self, row: Company) -> dict[str, str]:
        return super().links(row) | {"Costs": list_url("costs_cost", company=row.id)}


@admin.register(Project)
class ProjectAdmin(goals.ProjectAdmin):
    form = ProjectForm

    def links(self, row: Project) -> dict[str, str]:
        return super().links(row) | {"Costs": list_url("costs_cost", project=row.id)}
