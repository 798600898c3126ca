from typing import Any

from django import forms
from django.contrib import admin
from django.urls import reverse
from django.utils import timezone

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.forms.base import EditForm
from goals.models import Project, ProjectStatus
from paperclip.company.services import projects
from paperclip.lib.admin.cells import list_url
from paperclip.lib.admin.filters import filter_by
from paperclip.lib.forms import Prose, Reference, References, model_field


class ProjectForm(EditForm):
    name = model_field(Project, "name")
    status = model_field(Project, "status")
    description = Prose()
    lead_agent_id = Reference(label="Lead")
    target_date = model_field(Project, "target_date", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    default_goal = Reference(help_text="Its new tasks serve this goal, unless they say otherwise.")
    other_goals = References()
    workspace_path = model_field(Project, "workspace_path")
    workspace_ref = model_field(Project, "workspace_ref")
    archived = forms.BooleanField(required=False)

    def prepare(self) -> None:
        self.offer("lead_agent_id", self.viewer.agent_choices, empty="Nobody")
        self.offer("default_goal", self.viewer.goal_choices, empty="The company's")
        self.offer("other_goals", self.viewer.goal_choices)

    def stored(self, name: str) -> Any:
        first, *others = self.row.goal_ids or [None]
        own = {"default_goal": first, "other_goals": others, "archived": self.row.archived_at is not None}
        return own[name] if name in own else super().stored(name)

    def clean(self) -> None:
        super().clean()
        self.require_free_name(self.viewer.company.projects.all())
        if self.cleaned_data.get("other_goals") and not self.cleaned_data.get("default_goal"):
            self.add_error("default_goal", "Choose which of its goals is the default.")

    def perform(self) -> None:
        fields = {name: value for name, value in self.changes.items() if name not in ("default_goal", "other_goals")}
        if len(fields) < len(self.changes):
            goal_ids = [self.cleaned_data["default_goal"], *self.cleaned_data["other_goals"]]
            fields["goal_ids"] = list(dict.fromkeys(filter(None, goal_ids)))
        if "archived" in fields:
            fields["archived_at"] = timezone.now() if fields.pop("archived") else None
        self.save(projects.create_project, projects.update_project, fields)


@admin.register(Project)
class ProjectAdmin(BoardAdmin):
    summary = "Groups of tasks, with a lead and a date."
    add_with = edit_with = ProjectForm
    ordering = ["name"]
    list_display = ["name", "state", "lead_agent", "target_date", "company"]
    list_select_related = ["company", "lead_agent"]
    list_filter = [BY_COMPANY, filter_by("status", ProjectStatus.choices)]
    search_fields = ["name"]

    def links(self, row: Project) -> dict[str, str]:
        return super().links(row) | {
            "Tasks": list_url("tasks_task", project=row.id),
            "Budget": reverse("budget", args=[row.company.task_prefix, row.id]),
            "Costs": list_url("costs_cost", project=row.id),
        }
