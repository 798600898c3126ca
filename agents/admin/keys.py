from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from agents.admin.actions import Confirmation, RowAction
from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_AGENT, company_options
from agents.admin.forms import ServiceForm
from agents.models import AgentKey
from agents.services import credentials
from paperclip.lib.admin.cells import badge, list_url
from paperclip.lib.admin.filters import filter_by

REVOKE = RowAction(
    "revoke",
    "Revoke",
    "revoked",
    lambda actor, key: credentials.revoke_agent_key(actor=actor, agent_id=key.agent_id, key_id=key.id),
    applies=lambda key: key.revoked_at is None,
    form=Confirmation,
    explanation="Calls with a revoked key are refused at once. This cannot be undone.",
    is_drastic=True,
)


class KeyForm(ServiceForm):
    create_service = credentials.create_agent_key

    def create(self, fields: dict[str, Any]) -> Any:
        key, self.token = super().create(fields)
        return key


@admin.register(AgentKey)
class KeyAdmin(BoardAdmin):
    summary = "For agents that bring their own schedule."
    form = KeyForm
    company_column = "agent__company_id"
    row_actions = [REVOKE]
    ordering = ["-id"]
    list_display = ["name", "agent", "state", "created"]
    list_select_related = ["agent"]
    list_filter = [filter_by("company", company_options, "agent__company"), BY_AGENT]
    fields = ["agent", "name", "state", "created"]
    readonly_fields = ["state", "created"]
    autocomplete_fields = ["agent"]

    @admin.display(description="status")
    def state(self, row: AgentKey) -> str:
        return badge("cancelled", "Revoked") if row.revoked_at else badge("active", "Active")

    def describe(self, row: AgentKey) -> str:
        return str(row.agent)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """Django gives `response_add` the request, but not the form."""
        vars(request)["new_token"] = form.token

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        """Show the token on a page. A message would store it in a cookie."""
        context = {
            "title": f"New key for {obj.agent}",
            "key": obj,
            "token": vars(request)["new_token"],
            "back": list_url("agents_agentkey"),
        }
        return TemplateResponse(request, "admin/new_key.html", self.admin_site.each_context(request) | context)
