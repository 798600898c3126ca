from typing import Any

from django import forms
from django.contrib import admin
from django.utils import timezone

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.admin.forms import BudgetForm
from goals import services
from goals.models import Goal, Project, ProjectStatus
from paperclip.company.services.budgets import update_project_and_budget
from paperclip.lib.admin.cells import list_url
from paperclip.lib.admin.filters import filter_by


class ProjectForm(BudgetForm):
    create_service = services.create_project
    update_service = update_project_and_budget
    COLUMNS = BudgetForm.COLUMNS | {"goals": ("goal_ids",), "archived": ("archived_at",)}

    goals = forms.ModelMultipleChoiceField(
        Goal.objects.none(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Its new tasks serve the goal that was ticked first, unless they say otherwise.",
    )
    archived = forms.BooleanField(required=False)

    class Meta:
        widgets = {"target_date": forms.DateInput({"type": "date"}, "%Y-%m-%d")}

    def prepare(self) -> None:
        super().prepare()
        goals: Any = self.fields["goals"]
        goals.queryset = Goal.objects.filter(company__in=self.companies()).order_by("title")
        self.initial.update(goals=self.instance.goal_ids, archived=self.instance.archived_at is not None)

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        fields = super().arguments(values)
        if "goals" in fields:
            ticked = [goal.id for goal in fields.pop("goals")]
            fields["goal_ids"] = [pk for pk in dict.fromkeys([*self.instance.goal_ids, *ticked]) if pk in ticked]
        if "archived" in fields:
            fields["archived_at"] = timezone.now() if fields.pop("archived") else None
        return fields


@admin.register(Project)
class ProjectAdmin(BoardAdmin):
    summary = "Groups of tasks, with a lead and a date."
    form = ProjectForm
    ordering = ["name"]
    list_display = ["name", "state", "lead_agent", "target_date", "company"]
    list_select_related = ["company", "lead_agent"]
    list_filter = [BY_COMPANY, filter_by("status", ProjectStatus.choices)]
    search_fields = ["name"]
    fieldsets = [
        (
            None,
            {"fields": ["company", "name", "description", "status", "lead_agent", "target_date", "goals", "archived"]},
        ),
        ("Budget", {"fields": ["budget", "budget_monthly_tokens"]}),
        ("Workspace", {"fields": ["workspace_path", "workspace_ref"]}),
    ]
    autocomplete_fields = ["lead_agent"]

    def links(self, row: Project) -> dict[str, str]:
        return super().links(row) | {
            "Tasks": list_url("tasks_task", project=row.id),
            "Costs": list_url("costs_cost", project=row.id),
        }
