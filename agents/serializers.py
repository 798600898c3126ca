from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.models import Activity, Agent, Company
from agents.models.company import BREAKER_LIMITS
from paperclip.lib.rest.serializers import ApiModelSerializer, ApiSerializer, Cents, Timestamp


@extend_schema_field(str)  # the schema's own `time` format demands an offset
class LocalTime(serializers.TimeField):
    pass


class CompanyBody(ApiModelSerializer):
    issue_prefix = serializers.CharField(
        source="task_prefix", required=False, validators=Company._meta.get_field("task_prefix").validators
    )
    budget_monthly_cents = Cents(source="budget_monthly_micros", required=False)
    digest_time = LocalTime(required=False, allow_null=True, help_text="Such as 10:00. Null turns the digest off.")

    class Meta:
        model = Company
        fields = [
            *[
                "name",
                "description",
                "status",
                "issue_prefix",
                "budget_monthly_cents",
                "budget_monthly_tokens",
                "timezone",
                "digest_time",
            ],
            *["require_review", "escalate_after_sec", *BREAKER_LIMITS],
        ]


class CompanySerializer(CompanyBody):
    issue_counter = serializers.IntegerField(source="task_counter")
    spent_monthly_cents = Cents(source="month_micros")
    require_board_approval_for_new_agents = serializers.SerializerMethodField()

    class Meta:
        model = Company
        fields = [
            *[
                "id",
                "created_at",
                "updated_at",
                "issue_counter",
                "spent_monthly_cents",
                "require_board_approval_for_new_agents",
            ],
            *CompanyBody.Meta.fields,
        ]

    def get_require_board_approval_for_new_agents(self, company: Company) -> bool:
        """A hire by an agent always waits for the Board."""
        return True


class MemberSerializer(ApiSerializer):
    id = serializers.CharField()
    name = serializers.CharField()


class KeyBody(ApiSerializer):
    name = serializers.CharField(max_length=100, default="default")


class KeySerializer(ApiSerializer):
    id = serializers.UUIDField()
    name = serializers.CharField()
    created_at = Timestamp()
    revoked_at = Timestamp(allow_null=True)


class NewKeySerializer(KeySerializer):
    token = serializers.CharField(help_text="Shown once.")


class ActivitySerializer(ApiModelSerializer):
    id = serializers.SerializerMethodField()
    actor_type = serializers.CharField()
    actor_id = serializers.CharField()
    details = serializers.SerializerMethodField()

    class Meta:
        model = Activity
        fields = [
            *["id", "company_id", "created_at", "actor_type", "actor_id", "actor_name", "agent_id", "run_id"],
            *["action", "entity_type", "entity_id", "entity_name", "from_status", "to_status", "details"],
        ]

    def get_id(self, activity: Activity) -> str:
        return str(activity.id)

    def get_details(self, activity: Activity) -> dict[str, Any]:
        return {**activity.details, "comment": activity.note or None, "commentId": activity.comment_id}


class CompanyHint(ApiSerializer):
    company_id = serializers.UUIDField(required=False, help_text="Tells apart URL keys that several companies use.")


class AgentSummary(ApiModelSerializer):
    class Meta:
        model = Agent
        fields = ["id", "name", "role", "title"]
