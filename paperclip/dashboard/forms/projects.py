from typing import Any

from django import forms
from django.utils import timezone

from agents.forms.base import EditForm
from goals.models import Project
from paperclip.company.services.projects import create_project, update_project
from paperclip.lib.forms import Prose, Reference, References, model_field


class ProjectForm(EditForm):
    name = model_field(Project, "name")
    description = Prose(help_text="What it is for. Markdown.")
    status = model_field(Project, "status")
    lead_agent_id = Reference(label="Lead")
    target_date = model_field(Project, "target_date", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    default_goal = Reference(help_text="Its new tasks serve this goal, unless they say otherwise.")
    other_goals = References()
    archived = forms.BooleanField(required=False, help_text="It leaves the list of projects. Its tasks go on.")

    def prepare(self) -> None:
        self.offer("lead_agent_id", self.viewer.agent_choices, empty="Nobody")
        self.offer("default_goal", self.viewer.goal_choices, empty="The company's")
        self.offer("other_goals", self.viewer.goal_choices)
        if self.row is None:
            del self.fields["archived"]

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
        self.save(create_project, update_project, fields)
