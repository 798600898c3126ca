from django.contrib import admin

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_AGENT, company_options
from agents.forms.keys import RevokeKey
from agents.models import AgentKey
from paperclip.lib.admin.cells import badge
from paperclip.lib.admin.filters import filter_by


@admin.register(AgentKey)
class KeyAdmin(BoardAdmin):
    summary = "For agents that bring their own schedule. Make one on the agent's page."
    company_column = "agent__company_id"
    buttons = [RevokeKey]
    ordering = ["-id"]
    list_display = ["name", "agent", "state", "created"]
    list_select_related = ["agent"]
    list_filter = [filter_by("company", company_options, "agent__company"), BY_AGENT]
    fields = ["agent", "name", "state", "created"]

    @admin.display(description="status")
    def state(self, row: AgentKey) -> str:
        return badge("cancelled", "Revoked") if row.revoked_at else badge("active", "Active")

    def links(self, row: AgentKey) -> dict[str, str]:
        return {"Its agent": row.agent.get_absolute_url()}
