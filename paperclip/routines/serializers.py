from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.serializers import AgentSummary
from goals.serializers import ProjectSerializer
from paperclip.lib.rest.serializers import ENTITY_FIELDS, ApiModelSerializer, ApiSerializer, OptionalText, render
from paperclip.routines.firing import LONGEST_VALUE, open_task_of
from paperclip.routines.forms import MAX_VARIABLES
from paperclip.routines.models import Firing, Routine, Trigger
from paperclip.routines.services import webhook_url
from tasks.serializers.replies import TaskLink

RECENT_FIRINGS = 20


class Variable(ApiSerializer):
    name = serializers.RegexField(r"^\w{1,64}$")
    default_value = OptionalText(max_length=LONGEST_VALUE)
    required = serializers.BooleanField(required=False)  # type: ignore[assignment]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "name" not in attrs:
            raise serializers.ValidationError("A variable needs a name.")
        return {
            "name": attrs["name"],
            "defaultValue": attrs.get("default_value") or None,
            "required": attrs.get("required", False),
        }


class RoutineBody(ApiModelSerializer):
    parent_issue_id = serializers.UUIDField(source="parent_task_id", required=False, allow_null=True)
    variables = serializers.ListField(child=Variable(), required=False, max_length=MAX_VARIABLES)

    class Meta:
        model = Routine
        fields = [
            *["title", "description", "assignee_agent_id", "project_id", "goal_id", "parent_issue_id", "priority"],
            *["status", "concurrency_policy", "catch_up_policy", "variables"],
        ]


class RoutineSerializer(RoutineBody):
    class Meta:
        model = Routine
        fields = [*ENTITY_FIELDS, *RoutineBody.Meta.fields]


class TriggerBody(ApiModelSerializer):
    class Meta:
        model = Trigger
        fields = ["kind", "label", "enabled", "cron_expression", "timezone", "signing_mode", "replay_window_sec"]


class TriggerSerializer(ApiModelSerializer):
    class Meta:
        model = Trigger
        fields = [*ENTITY_FIELDS, "routine_id", *TriggerBody.Meta.fields, "next_run_at", "last_fired_at"]


class NewTrigger(ApiSerializer):
    trigger = TriggerSerializer(source="*")
    secret_material = serializers.SerializerMethodField(help_text="Shown once.")

    def get_secret_material(self, trigger: Trigger) -> dict[str, str] | None:
        if not trigger.public_id:
            return None
        return {"publicId": trigger.public_id, "webhookUrl": webhook_url(trigger), "webhookSecret": trigger.secret}


class FireBody(ApiSerializer):
    trigger_id = serializers.UUIDField(required=False, allow_null=True)
    idempotency_key = OptionalText(source="key", max_length=255)
    payload = serializers.DictField(required=False, allow_null=True)
    variables = serializers.DictField(required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        values = (attrs.pop("payload", None) or {}) | (attrs.pop("variables", None) or {})
        return attrs | {"values": values}


class FiringSerializer(ApiModelSerializer):
    linked_issue_id = serializers.UUIDField(source="task_id", allow_null=True)
    failure_reason = OptionalText(source="error")

    class Meta:
        model = Firing
        fields = [
            "id",
            "created_at",
            "routine_id",
            "trigger_id",
            "source",
            "status",
            "linked_issue_id",
            "failure_reason",
        ]


class RoutineDetail(RoutineSerializer):
    triggers = serializers.SerializerMethodField()
    recent_runs = serializers.SerializerMethodField()
    active_issue = serializers.SerializerMethodField()
    assignee = AgentSummary(source="assignee_agent", allow_null=True)
    project = ProjectSerializer(allow_null=True)

    class Meta:
        model = Routine
        fields = [*RoutineSerializer.Meta.fields, "triggers", "recent_runs", "active_issue", "assignee", "project"]

    @extend_schema_field(TriggerSerializer(many=True))
    def get_triggers(self, routine: Routine) -> list[dict[str, Any]]:
        return [render(TriggerSerializer, trigger) for trigger in routine.triggers.order_by("id")]

    @extend_schema_field(FiringSerializer(many=True))
    def get_recent_runs(self, routine: Routine) -> list[dict[str, Any]]:
        return [render(FiringSerializer, firing) for firing in routine.firings.order_by("-created_at")[:RECENT_FIRINGS]]

    @extend_schema_field(TaskLink(allow_null=True))
    def get_active_issue(self, routine: Routine) -> dict[str, Any] | None:
        return render(TaskLink, task) if (task := open_task_of(routine)) else None
