from django.contrib import admin
from django.urls import reverse

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from goals.models import Project, ProjectStatus
from paperclip.lib.admin.cells import list_url
from paperclip.lib.admin.filters import filter_by


@admin.register(Project)
class ProjectAdmin(BoardAdmin):
    summary = "Groups of tasks, with a lead, a date and a repository."
    add_with, edit_with = "new-project", "edit-project"
    ordering = ["name"]
    list_display = ["name", "state", "lead_agent", "target_date", "repository", "company"]
    list_select_related = ["company", "lead_agent"]
    list_filter = [BY_COMPANY, filter_by("status", ProjectStatus.choices)]
    search_fields = ["name"]
    fields = ["company", "description", "state", "lead_agent", "target_date", "archived_at", "repository"]

    def repository(self, project: Project) -> str | None:
        return project.repository or None

    def links(self, row: Project) -> dict[str, str]:
        return super().links(row) | {
            "Repository": reverse("project-repository", args=[row.company.task_prefix, row.id]),
            "Tasks": list_url("tasks_task", project=row.id),
            "Budget": reverse("budget", args=[row.company.task_prefix, row.id]),
            "Costs": list_url("costs_cost", project=row.id),
        }
