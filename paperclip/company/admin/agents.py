import json
import re
from typing import Any

from django import forms
from django.contrib import admin
from django.urls import reverse

from agents.actor import Actor
from agents.admin.actions import Confirmation, RowAction
from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.admin.forms import BudgetForm
from agents.models import Agent, AgentStatus, Role
from paperclip.adapters.environment import redacted
from paperclip.adapters.registry import ADAPTERS
from paperclip.adapters.services import cool_down_of, diagnose_agent, end_cool_down
from paperclip.company.services import agents
from paperclip.heartbeats.admission import Refused
from paperclip.heartbeats.services import wake_now
from paperclip.lib.admin.cells import list_url, time_column
from paperclip.lib.admin.filters import filter_by
from paperclip.lib.errors import Conflict, Invalid
from paperclip.lib.forms import Dollars
from paperclip.lib.rest.serializers import shared_serializer

UNSTORABLE = re.compile(r"(?<!\\)\\u0000|[\ud800-\udfff]")


class SettingsField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        is_object = isinstance(value, dict)
        return json.dumps(value, indent=2, ensure_ascii=False) if is_object else super().prepare_value(value)

    def clean(self, value: Any) -> dict[str, Any]:
        settings = super().clean(value) or {}
        if not isinstance(settings, dict):
            raise forms.ValidationError('Give a JSON object, such as {"command": "python"}.')
        if UNSTORABLE.search(json.dumps(settings, ensure_ascii=False)):
            raise forms.ValidationError("Settings cannot hold a null character or half of a surrogate pair.")
        return settings


class AgentForm(BudgetForm):
    create_service = agents.hire_agent
    update_service = agents.update_agent
    COLUMNS = BudgetForm.COLUMNS | {"run_cap": ("run_cap_micros",)}

    run_cap = Dollars(label="Cap per run")
    adapter_type = forms.ChoiceField(
        label="Adapter", choices=lambda: [(name, adapter.label) for name, adapter in ADAPTERS.items()]
    )
    adapter_config = SettingsField(
        label="Settings",
        required=False,
        widget=forms.Textarea({"rows": 10, "class": "vLargeTextField code", "spellcheck": "false"}),
        help_text='As in {"command": "python", "args": ["agent.py"], "env": {"NAME": "value"}}. '
        "Values are masked once saved, and one that is left masked is kept.",
    )

    class Meta:
        labels = {"interval_sec": "Interval in seconds"}

    def prepare(self) -> None:
        super().prepare()
        self.stored_config = self.instance.adapter_config
        self.initial["adapter_config"] = redacted(self.stored_config)

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        fields = super().arguments(values)
        if "adapter_config" in fields:  # the service merges by key, so one that was deleted must be named
            fields["adapter_config"] = dict.fromkeys(self.stored_config) | fields["adapter_config"]
        return fields

    def clean(self) -> None:
        """Report settings that the adapter does not know.

        The API drops them, but from a person they are likely typing errors.
        """
        super().clean()
        if adapter := ADAPTERS.get(self.cleaned_data.get("adapter_type", "")):
            known = shared_serializer(adapter.Config).fields.keys() | self.stored_config.keys()
            if unknown := sorted(self.cleaned_data.get("adapter_config", {}).keys() - known):
                self.add_error("adapter_config", f"This adapter has no setting named {', '.join(unknown)}.")


def wake(actor: Actor, agent: Agent) -> None:
    if isinstance(outcome := wake_now(actor=actor, agent_id=agent.id), Refused):
        raise Conflict(outcome.reason, f"No run has started yet. {outcome.message}")


def require_nothing_missing(actor: Actor, agent: Agent) -> None:
    findings = diagnose_agent(actor=actor, agent_id=agent.id).findings
    if problems := [finding.message for finding in findings if finding.level != "ok"]:
        raise Invalid("test_failed", " ".join(problems))


ROW_ACTIONS = [
    RowAction("wake", "Wake now", "woken", wake, applies=lambda agent: agent.can_run and not agent.is_external),
    RowAction(
        "pause",
        "Pause",
        "paused",
        lambda actor, agent: agents.pause_agent(actor=actor, agent_id=agent.id),
        applies=lambda agent: agent.can_run,
    ),
    RowAction(
        "resume",
        "Resume",
        "resumed",
        lambda actor, agent: agents.resume_agent(actor=actor, agent_id=agent.id),
        applies=lambda agent: agent.status in (AgentStatus.PAUSED, AgentStatus.ERROR),
    ),
    RowAction(
        "approve",
        "Approve hire",
        "approved",
        lambda actor, agent: agents.approve_hire(actor=actor, agent_id=agent.id),
        applies=lambda agent: agent.status == AgentStatus.PENDING_APPROVAL,
    ),
    RowAction(
        "terminate",
        "Terminate",
        "terminated",
        lambda actor, agent: agents.terminate_agent(actor=actor, agent_id=agent.id),
        applies=lambda agent: agent.status != AgentStatus.TERMINATED,
        form=Confirmation,
        explanation="An agent's tasks, reviews and reports go to its manager. This cannot be undone.",
        is_drastic=True,
    ),
    RowAction("test", "Test", "tested, and nothing is missing", require_nothing_missing),
    RowAction(
        "end_cool_down",
        "End cool-down",
        "free to try again",
        lambda actor, agent: end_cool_down(actor=actor, agent_id=agent.id),
        applies=lambda agent: cool_down_of(agent) is not None,
        in_list=False,
    ),
]


@admin.register(Agent)
class AgentAdmin(BoardAdmin):
    summary = "Hire, configure, pause, wake and terminate."
    form = AgentForm
    row_actions = ROW_ACTIONS
    ordering = ["name"]
    list_display = ["name", "state", "role", "reports_to", "last_heartbeat", "next_timer", "company"]
    list_select_related = ["company", "reports_to"]
    list_filter = [BY_COMPANY, filter_by("status", AgentStatus.choices), filter_by("role", Role.choices)]
    search_fields = ["name", "title", "role"]
    autocomplete_fields = ["reports_to"]
    readonly_fields = ["state", "status_note", "last_heartbeat", "next_timer"]
    fieldsets = [
        (None, {"fields": ["company", "name", "state", "status_note", "role", "title", "reports_to", "capabilities"]}),
        ("How it runs", {"fields": ["adapter_type", "adapter_config", "worker_queue", "instructions"]}),
        ("Budget", {"fields": ["budget", "budget_monthly_tokens", "run_cap"]}),
        ("When it wakes", {"fields": [*agents.SCHEDULE_FIELDS, "last_heartbeat", "next_timer"]}),
    ]

    last_heartbeat = time_column("last_heartbeat_at", "last heartbeat")
    next_timer = time_column("next_timer_at", "next timer")

    def describe(self, row: Agent) -> str:
        return f"Reports to {row.reports_to or 'the Board'}"

    def links(self, row: Agent) -> dict[str, str]:
        return super().links(row) | {
            "Tasks": list_url("tasks_task", agent=row.id, status="open"),
            "Runs": list_url("agents_run", agent=row.id),
            "Costs": list_url("costs_cost", agent=row.id),
            "Keys": list_url("agents_agentkey", agent=row.id),
            "New key": reverse("admin:agents_agentkey_add", query={"agent": str(row.id)}),
        }
