from django.contrib import admin
from django.urls import reverse

from agents.admin.base import BoardAdmin
from agents.models import Company
from paperclip.lib.admin.cells import list_url


@admin.register(Company)
class CompanyAdmin(BoardAdmin):
    summary = "Time zone, daily digest, review and limits."
    edit_with = "settings"
    company_column = "id"
    ordering = ["name"]
    list_display = ["name", "task_prefix", "state", "timezone", "created"]
    search_fields = ["name", "task_prefix"]
    fields = ["task_prefix", "description", "state", "timezone", "digest_time", "require_review"]

    def links(self, row: Company) -> dict[str, str]:
        return super().links(row) | {
            "Budget": reverse("budget", args=[row.task_prefix, row.id]),
            "Costs": list_url("costs_cost", company=row.id),
        }
