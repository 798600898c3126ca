"""Keys and the history. The other models are in `paperclip.admin`: their operations touch tasks and budgets."""

import json
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.html import format_html
from django.utils.text import camel_case_to_spaces

from agents import credentials
from agents.admin_base.forms import ServiceForm
from agents.admin_base.lists import (
    BY_AGENT,
    BY_COMPANY,
    LogPaginator,
    badge,
    company_options,
    filter_by,
    link,
    time_column,
)
from agents.admin_base.operations import Confirmation, Operation
from agents.admin_base.options import BoardAdmin, list_url
from agents.models import Activity, AgentKey
from agents.rest.serializers import extended
from agents.text import excerpt


class KeyForm(ServiceForm):
    create_service = credentials.create_agent_key

    def create(self, fields: dict[str, Any]) -> Any:
        key, token = super().create(fields)
        return extended(key, token=token)


REVOKE = Operation(
    "revoke",
    "Revoke",
    "revoked",
    lambda actor, key: credentials.revoke_agent_key(actor=actor, agent_id=key.agent_id, key_id=key.id),
    applies=lambda key: key.revoked_at is None,
    form=Confirmation,
    explanation="Calls with a revoked key are refused at once. This cannot be undone.",
    is_drastic=True,
)


@admin.register(AgentKey)
class KeyAdmin(BoardAdmin):
    summary = "For agents that bring their own schedule."
    form = KeyForm
    company_column = "agent__company_id"
    operations = [REVOKE]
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

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        """A page, not a message: messages are stored in a cookie."""
        context = {"title": f"New key for {obj.agent}", "key": obj, "back": list_url("agents_agentkey")}
        return TemplateResponse(request, "admin/new_key.html", self.admin_site.each_context(request) | context)


def describe_activity(entry: Activity) -> str:
    if entry.from_status:
        return f"{entry.from_status} → {entry.to_status}".replace("_", " ")
    if entry.action.endswith(".updated") and (changes := entry.details.get("changes")):
        return "changed " + ", ".join(camel_case_to_spaces(name).removesuffix(" id") for name in changes)
    return entry.action.partition(".")[2].replace("_", " ")


@admin.register(Activity)
class ActivityAdmin(BoardAdmin):
    summary = "Who did what, when, and in which run."
    paginator = LogPaginator
    ordering = ["-id"]
    sortable_by = ()
    linked_lookups = ("entity_id", "run")
    list_display = ["at", "actor_name", "event", "subject", "remark"]
    list_filter = [BY_COMPANY, BY_AGENT]
    fields = ["at", "company", "actor_name", "event", "subject", "note", "run", "particulars"]

    at = time_column("created_at", "when", sortable=False)

    @admin.display(description="did")
    def event(self, entry: Activity) -> str:
        return describe_activity(entry)

    @admin.display(description="to")
    def subject(self, entry: Activity) -> str:
        return link(f"{self.url('changelist')}?entity_id={entry.entity_id}", excerpt(entry.entity_name, 80))

    @admin.display(description="note", empty_value="")
    def remark(self, entry: Activity) -> str:
        return excerpt(entry.note, 120)

    @admin.display(description="details")
    def particulars(self, entry: Activity) -> str:
        return format_html("<pre>{}</pre>", json.dumps(entry.details, indent=2, ensure_ascii=False))
