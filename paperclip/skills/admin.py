from typing import Any

from django.contrib import admin

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.forms.base import EditForm
from agents.models import AgentStatus
from paperclip.lib.admin.cells import time_column
from paperclip.lib.forms import Prose, References, model_field
from paperclip.skills import services
from paperclip.skills.models import Skill


class SkillForm(EditForm):
    name = model_field(Skill, "name")
    description = Prose(rows=2, max_length=2000, help_text="When to use it. Its agents see this on every run.")
    body = Prose(rows=12, label="Instructions")
    agents = References()

    def prepare(self) -> None:
        staff = (agent for agent in self.viewer.agents.values() if agent.status != AgentStatus.TERMINATED)
        self.offer("agents", [(str(agent.id), agent.name) for agent in staff])

    def stored(self, name: str) -> Any:
        return list(self.row.agents.values_list("id", flat=True)) if name == "agents" else super().stored(name)

    def clean(self) -> None:
        super().clean()
        self.require_free_name(self.viewer.company.skills.all())

    def perform(self) -> None:
        fields = dict(self.changes)
        if "agents" in fields:
            fields["agents"] = [self.viewer.agents[pk] for pk in fields["agents"]]
        self.save(services.create_skill, services.update_skill, fields)


@admin.register(Skill)
class SkillAdmin(BoardAdmin):
    summary = "Instructions for one kind of work, and the agents that have them."
    add_with = edit_with = SkillForm
    ordering = ["url_key"]
    list_display = ["name", "description", "changed", "company"]
    list_select_related = ["company"]
    list_filter = [BY_COMPANY]
    search_fields = ["name", "description"]
    fields = ["company", "other_files"]

    changed = time_column("updated_at", "changed")

    def other_files(self, skill: Skill) -> str | None:
        return ", ".join(skill.files.order_by("path").values_list("path", flat=True)) or None
