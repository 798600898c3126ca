from django.contrib import admin
from django.urls import reverse

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.models import Agent, AgentStatus, Role
from paperclip.company.actions.agents import EndCoolDown, Pause, Resume, Terminate, Wake
from paperclip.lib.admin.cells import list_url, time_column
from paperclip.lib.admin.filters import filter_by


@admin.register(Agent)
class AgentAdmin(BoardAdmin):
    summary = "Hire, configure, pause, wake and terminate."
    add_with, edit_with = "new-agent", "edit-agent"
    buttons, page_buttons = [Wake, Pause, Resume, Terminate], [EndCoolDown]
    ordering = ["name"]
    list_display = ["name", "state", "role", "reports_to", "last_heartbeat", "next_timer", "company"]
    list_select_related = ["company", "reports_to"]
    list_filter = [BY_COMPANY, filter_by("status", AgentStatus.choices), filter_by("role", Role.choices)]
    search_fields = ["name", "title", "role"]
    fields = [
        *["company", "state", "status_note", "role", "title", "reports_to", "capabilities"],
        *["adapter_type", "worker_queue", "last_heartbeat", "next_timer"],
    ]

    last_heartbeat = time_column("last_heartbeat_at", "last heartbeat")
    next_timer = time_column("next_timer_at", "next timer")

    def links(self, row: Agent) -> dict[str, str]:
        return super().links(row) | {
            "Tasks": list_url("tasks_task", agent=row.id, status="open"),
            "Runs": list_url("agents_run", agent=row.id),
            "Costs": list_url("costs_cost", agent=row.id),
            "Keys": list_url("agents_agentkey", agent=row.id),
            "Budget": reverse("budget", args=[row.company.task_prefix, row.id]),
        }
