from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from agents.admin.base import BoardAdmin
from agents.admin.forms import BudgetForm
from agents.models import Company
from agents.models.company import BREAKER_LIMITS
from paperclip.company.services import companies
from paperclip.company.services.budgets import update_company_and_budget
from paperclip.lib.admin.cells import list_url


class CompanyForm(BudgetForm):
    create_service = companies.create_company
    update_service = update_company_and_budget

    class Meta:
        widgets = {"digest_time": forms.TimeInput({"type": "time"})}
        help_texts = {"task_prefix": "As in ACME-12. It cannot change later. Empty takes it from the name."}

    def prepare(self) -> None:
        super().prepare()
        if self.adding:
            self.fields["task_prefix"].required = False


@admin.register(Company)
class CompanyAdmin(BoardAdmin):
    summary = "Time zone, daily digest, review and limits."
    form = CompanyForm
    company_column = "id"
    ordering = ["name"]
    list_display = ["name", "task_prefix", "state", "timezone", "created"]
    search_fields = ["name", "task_prefix"]
    fieldsets = [
        (
            None,
            {
                "fields": [
                    "name",
                    "task_prefix",
                    "description",
                    "status",
                    "budget",
                    "budget_monthly_tokens",
                    "require_review",
                ]
            },
        ),
        ("Daily digest", {"fields": ["digest_time", "timezone"]}),
        ("Limits", {"fields": ["escalate_after_sec", *BREAKER_LIMITS]}),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["task_prefix"] if obj else []

    def links(self, row: Company) -> dict[str, str]:
        return super().links(row) | {"Costs": list_url("costs_cost", company=row.id)}
