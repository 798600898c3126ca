from typing import Any

from django.contrib import admin

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.admin.forms import ServiceForm
from agents.models import Agent, AgentStatus
from paperclip.lib.admin.cells import time_column
from paperclip.skills import services
from paperclip.skills.models import Skill


class SkillForm(ServiceForm):
    create_service = services.create_skill
    update_service = services.update_skill

    def prepare(self) -> None:
        field: Any = self.fields["agents"]
        staff = Agent.objects.filter(company__in=self.companies()).exclude(status=AgentStatus.TERMINATED)
        field.queryset = staff.order_by("name")


@admin.register(Skill)
class SkillAdmin(BoardAdmin):
    summary = "Instructions for one kind of work, and the agents that have them."
    form = SkillForm
    ordering = ["url_key"]
    list_display = ["name", "description", "changed", "company"]
    list_select_related = ["company"]
    list_filter = [BY_COMPANY]
    search_fields = ["name", "description"]
    fields = ["company", "name", "description", "body", "agents", "other_files"]
    readonly_fields = ["other_files"]

    changed = time_column("updated_at", "changed")

    def other_files(self, skill: Skill) -> str | None:
        return ", ".join(skill.files.order_by("path").values_list("path", flat=True)) or None
