from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.actor import Actor
from agents.models import Agent, MemberRole
from agents.serializers import AgentSummary
from paperclip.adapters.environment import redacted
from paperclip.approvals.serializers import ApprovalSerializer
from paperclip.company.services.agents import SCHEDULE_FIELDS
from paperclip.lib.db.fields import validate_timezone
from paperclip.lib.rest.serializers import ENTITY_FIELDS, ApiModelSerializer, ApiSerializer, Cents, OptionalText, render
from paperclip.lib.schedule import LONGEST_INTERVAL_SEC, validate_cron


class Heartbeat(ApiSerializer):
    enabled = serializers.BooleanField(source="timer_enabled", required=False)
    interval_sec = serializers.IntegerField(min_value=0, max_value=LONGEST_INTERVAL_SEC, required=False)
    cron = OptionalText(max_length=200, validators=[validate_cron])
    timezone = serializers.CharField(max_length=64, required=False, validators=[validate_timezone])
    wake_on_demand = serializers.BooleanField(required=False)
    proactive = serializers.BooleanField(required=False)
    max_concurrent_runs = serializers.SerializerMethodField()

    def get_max_concurrent_runs(self, agent: Agent) -> int:
        """An agent has one live run at most."""
        return 1

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """The schedule is replaced whole, so a missing field returns to its default.

        An interval of 0 means no timer.
        """
        if attrs.get("interval_sec") == 0:
            del attrs["interval_sec"]
            attrs["timer_enabled"] = bool(attrs.get("cron")) and attrs.get("timer_enabled", True)
        return {name: getattr(Agent(), name) for name in SCHEDULE_FIELDS} | attrs


class RuntimeConfig(ApiSerializer):
    heartbeat = Heartbeat(source="*", required=False)


class AgentBody(ApiModelSerializer):
    reports_to = serializers.UUIDField(source="reports_to_id", required=False, allow_null=True)
    adapter_config = serializers.DictField(required=False)
    runtime_config = RuntimeConfig(source="*", required=False)
    budget_monthly_cents = Cents(source="budget_monthly_micros", required=False)
    run_cap_cents = Cents(source="run_cap_micros", required=False)

    class Meta:
        model = Agent
        fields = [
            *["name", "role", "title", "icon", "capabilities", "instructions", "metadata", "reports_to"],
            *["adapter_type", "adapter_config", "runtime_config", "worker_queue"],
            *["budget_monthly_cents", "budget_monthly_tokens", "run_cap_cents"],
        ]


class AgentSerializer(AgentBody):
    """An agent. Its settings are hidden, unless `render_agent` finds that the reader may see them."""

    adapter_config = serializers.SerializerMethodField()  # type: ignore[assignment]
    runtime_config = serializers.SerializerMethodField()  # type: ignore[assignment]
    instructions = serializers.SerializerMethodField()
    spent_monthly_cents = Cents(source="month_micros")

    class Meta:
        model = Agent
        fields = [
            *ENTITY_FIELDS,
            *AgentBody.Meta.fields,
            *["url_key", "status", "status_note", "pause_reason", "paused_at"],
            *["last_heartbeat_at", "next_timer_at", "skipped_wakes", "spent_monthly_cents"],
        ]
        extra_kwargs = {"pause_reason": {"allow_null": True}}

    def to_representation(self, instance: Any) -> dict[str, Any]:
        if isinstance(instance, dict):
            return instance
        return super().to_representation(instance) | {"pauseReason": instance.pause_reason or None}

    def get_adapter_config(self, agent: Agent) -> dict[str, Any]:
        return {}

    @extend_schema_field(RuntimeConfig)
    def get_runtime_config(self, agent: Agent) -> dict[str, Any]:
        return {}

    def get_instructions(self, agent: Agent) -> str | None:
        return None


def render_agent(actor: Actor, agent: Agent, serializer: type[AgentSerializer] = AgentSerializer) -> dict[str, Any]:
    """An admin sees every agent's settings, and an agent sees only its own."""
    shown = render(serializer, agent)
    if actor.agent_id in (None, agent.id) and actor.has_role(agent.company_id, MemberRole.ADMIN):
        shown["adapterConfig"] = redacted(agent.adapter_config)
        shown["runtimeConfig"] = render(RuntimeConfig, agent)
        shown["instructions"] = agent.instructions or None
    return shown


class Me(AgentSerializer):
    chain_of_command = serializers.SerializerMethodField()

    class Meta(AgentSerializer.Meta):
        fields = [*AgentSerializer.Meta.fields, "chain_of_command"]

    @extend_schema_field(AgentSummary(many=True))
    def get_chain_of_command(self, agent: Agent) -> list[dict[str, Any]]:
        return [render(AgentSummary, manager) for manager in agent.ancestors()]


class HireBody(AgentBody):
    source_issue_id = serializers.UUIDField(required=False, allow_null=True)
    source_issue_ids = serializers.ListField(child=serializers.UUIDField(), required=False, max_length=100)

    class Meta:
        model = Agent
        fields = [*AgentBody.Meta.fields, "source_issue_id", "source_issue_ids"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        task_ids = [attrs.pop("source_issue_id", None), *attrs.pop("source_issue_ids", [])]
        return attrs | {"source_task_ids": list(filter(None, task_ids))}


class Hire(ApiSerializer):
    agent = AgentSerializer()
    approval = ApprovalSerializer(allow_null=True)


class OrgNode(ApiSerializer):
    id = serializers.UUIDField()
    name = serializers.CharField()
    role = serializers.CharField()
    status = serializers.CharField()
    reports = serializers.ListField(child=serializers.DictField(), help_text="The same shape, recursively.")
