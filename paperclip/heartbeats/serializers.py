from typing import Any

from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_field
from rest_framework import serializers

from agents.models import Run, RunStatus, WakeSource
from paperclip.costs.queries import Total
from paperclip.costs.serializers import TotalSerializer
from paperclip.lib.rest.serializers import (
    ENTITY_FIELDS,
    ApiModelSerializer,
    ApiSerializer,
    OptionalText,
    Timestamp,
    render,
)
from paperclip.lib.text import BODY_LIMIT
from tasks.serializers.heartbeat import InboxItemSerializer


class RunSerializer(ApiModelSerializer):
    invocation_source = serializers.ChoiceField(WakeSource.values, source="source")
    trigger_detail = serializers.SerializerMethodField()
    context_snapshot = serializers.JSONField(source="context")
    usage_json = serializers.SerializerMethodField()

    class Meta:
        model = Run
        fields = [
            *ENTITY_FIELDS,
            *["agent_id", "status", "invocation_source", "trigger_detail", "context_snapshot", "silent", "usage_json"],
            *["started_at", "finished_at", "lease_expires_at", "exit_code", "signal", "error", "error_code"],
        ]

    @extend_schema_field(TotalSerializer(allow_null=True))
    def get_usage_json(self, run: Run) -> dict[str, Any] | None:
        return render(TotalSerializer, Total.of(run.usage)) if run.usage else None

    def get_trigger_detail(self, run: Run) -> str:
        return "manual" if run.source == WakeSource.ON_DEMAND else "system"


class SandboxRefusal(ApiSerializer):
    setting = serializers.CharField(help_text="The key in the agent's `adapterConfig` that would allow it.")
    value = serializers.CharField(help_text="The path or host to add to that setting. It is empty for a switch.")


class RunDetail(RunSerializer):
    refusals = SandboxRefusal(many=True)
    result_json = serializers.SerializerMethodField()

    class Meta:
        model = Run
        fields = [*RunSerializer.Meta.fields, "stdout_excerpt", "stderr_excerpt", "result_json", "log_expired_at"]
        fields += ["refusals"]

    def get_result_json(self, run: Run) -> dict[str, Any] | None:
        return {"stdout": run.stdout_excerpt, "stderr": run.stderr_excerpt} if run.has_ended else None


class TaskRun(RunSerializer):
    run_id = serializers.UUIDField(source="id")
    adapter_type = serializers.CharField(source="agent.adapter_type")

    class Meta:
        model = Run
        fields = ["run_id", "adapter_type", *RunSerializer.Meta.fields]


class OpenedRun(RunSerializer):
    inbox = InboxItemSerializer(many=True, read_only=True)

    class Meta:
        model = Run
        fields = [*RunSerializer.Meta.fields, "inbox"]


class WakePayload(ApiSerializer):
    issue_id = OptionalText(max_length=40)


class WakeBody(ApiSerializer):
    reason = OptionalText(max_length=200)
    payload = WakePayload(required=False, allow_null=True)


class SkippedWake(ApiSerializer):
    status = serializers.ChoiceField(["skipped"])
    reason, message = serializers.CharField(), serializers.CharField()


RUN_OR_SKIP = {202: PolymorphicProxySerializer("RunOrSkip", [RunSerializer, SkippedWake], None)}


class FinishBody(ApiSerializer):
    status = serializers.ChoiceField([RunStatus.SUCCEEDED.value, RunStatus.FAILED.value], required=False)
    error = OptionalText(max_length=2000)
    summary = OptionalText(max_length=BODY_LIMIT, help_text="Kept as the run's log.")


class LogQuery(ApiSerializer):
    offset = serializers.IntegerField(min_value=0, max_value=2**40, default=0)
    limit_bytes = serializers.IntegerField(min_value=1, max_value=2**20, default=256 * 1024)


class LogSlice(ApiSerializer):
    run_id = serializers.UUIDField()
    content = serializers.CharField(help_text="A slice of JSON lines: `{ts, stream, chunk, seq}`.")
    next_offset = serializers.IntegerField(allow_null=True, help_text="Null at the end.")
    expired_at = Timestamp(allow_null=True, help_text="When the log was deleted for age.")


class EventQuery(ApiSerializer):
    after_seq = serializers.IntegerField(min_value=0, max_value=10**9, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=200)


class RunEvent(ApiSerializer):
    run_id = serializers.UUIDField()
    seq = serializers.IntegerField()
    event_type = serializers.CharField()
    stream = serializers.CharField()
    level = serializers.CharField()
    message = serializers.CharField()
    payload = serializers.JSONField()
    created_at = Timestamp()
