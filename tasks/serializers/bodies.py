"""What clients send about tasks."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from paperclip.lib.rest.serializers import ApiModelSerializer, ApiSerializer, OptionalText, UserId, refuse_unsupported
from paperclip.lib.text import BODY_LIMIT, as_uuid
from tasks.models import MAX_BLOCKERS, MAX_LABELS, MAX_OFFERED, Status, Task, policy_of
from tasks.queries.patches import NEW, OLD

MAX_LINE_COMMENTS = 200
UNSUPPORTED = ("hiddenAt", "interrupt", "initialPlan")


def with_resume_as_reopen(data: Any) -> Any:
    """Accept `resume`, which clients of the Node Paperclip send as another word for `reopen`."""
    return data | {"reopen": True} if isinstance(data, dict) and data.get("resume") is True else data


def comment_field() -> OptionalText:
    return OptionalText(max_length=BODY_LIMIT)


class Participant(ApiSerializer):
    type = serializers.ChoiceField(["agent", "user"])
    agent_id = serializers.UUIDField(required=False, allow_null=True)
    user_id = UserId(required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        kind = attrs.get("type")
        if not attrs.get(f"{kind}_id"):
            raise serializers.ValidationError("Give type “agent” with an agentId, or “user” with a userId.")
        return {"type": kind, "agentId": None, "userId": None, f"{kind}Id": str(attrs[f"{kind}_id"])}


class Stage(ApiSerializer):
    type = serializers.ChoiceField(["review", "approval"], default="review")
    participants = serializers.ListField(child=Participant(), required=False, max_length=20)


class Policy(ApiSerializer):
    stages = serializers.ListField(child=Stage(), required=False, max_length=10)

    def to_internal_value(self, data: Any) -> Any:
        refuse_unsupported(data, ("monitor",))
        return policy_of(super().to_internal_value(data).get("stages", []))


@extend_schema_field(
    {"oneOf": [{"enum": ["board"]}, {"type": "object", "properties": {"agentId": {"type": "string"}}}]}
)
class Owner(serializers.Field[Any, Any, Any, Any]):
    def to_internal_value(self, data: Any) -> Any:
        if data == "board" or (isinstance(data, dict) and data.get("userId")):
            return "board"
        if isinstance(data, dict) and (agent_id := as_uuid(str(data.get("agentId")))):
            return {"agentId": str(agent_id)}
        raise serializers.ValidationError("Give “board”, or an object with an agentId.")


class UnblockDescriptor(ApiSerializer):
    owner = Owner(required=False)
    action = serializers.CharField(required=False, max_length=2000)


class TaskBody(ApiModelSerializer):
    assignee_agent_id = OptionalText(max_length=100, help_text="An id or a URL key.")
    offered_to_agent_ids = serializers.ListField(
        source="offered_to_ids",
        child=serializers.CharField(max_length=100),
        required=False,
        max_length=MAX_OFFERED,
    )
    blocked_by_issue_ids = serializers.ListField(
        source="blocker_ids", child=serializers.UUIDField(), required=False, max_length=MAX_BLOCKERS
    )
    label_ids = serializers.ListField(child=serializers.UUIDField(), required=False, max_length=MAX_LABELS)
    execution_policy = Policy(required=False, allow_null=True)

    class Meta:
        model = Task
        fields = [
            *[
                "title",
                "description",
                "status",
                "priority",
                "project_id",
                "goal_id",
                "parent_id",
                "billing_code",
            ],
            *["assignee_agent_id", "assignee_user_id", "offered_to_agent_ids"],
            *["blocked_by_issue_ids", "execution_policy", "label_ids"],
        ]

    def to_internal_value(self, data: Any) -> Any:
        refuse_unsupported(data, UNSUPPORTED)
        values = super().to_internal_value(data)
        if values.get("execution_policy") and not values["execution_policy"]["stages"]:
            values["execution_policy"] = None
        return values


class SubtaskBody(TaskBody):
    acceptance_criteria = serializers.ListField(
        child=serializers.CharField(max_length=2000), required=False, max_length=50
    )
    block_parent_until_done = serializers.BooleanField(source="blocks_parent", required=False)

    class Meta:
        model = Task
        fields = [*TaskBody.Meta.fields, "acceptance_criteria", "block_parent_until_done"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if criteria := attrs.pop("acceptance_criteria", None):
            checklist = "\n".join(f"- {criterion}" for criterion in criteria)
            attrs["description"] = f"{attrs.get('description', '')}\n\n## Acceptance criteria\n\n{checklist}".strip()
            if len(attrs["description"]) > BODY_LIMIT:
                raise serializers.ValidationError(
                    f"With its criteria, the description is over {BODY_LIMIT} characters."
                )
        return attrs


class LineComment(ApiSerializer):
    path = serializers.CharField(max_length=5000, trim_whitespace=False)
    line = serializers.IntegerField(min_value=1)
    side = serializers.ChoiceField([NEW, OLD], required=False, help_text="`old` for a line that was removed.")
    body = serializers.CharField(max_length=BODY_LIMIT)


@extend_schema_field(LineComment(many=True))
class LineComments(serializers.Field[Any, Any, Any, Any]):
    """In a PATCH every nested field would be optional, so these are validated on their own."""

    def to_internal_value(self, data: Any) -> Any:
        return serializers.ListField(child=LineComment(), max_length=MAX_LINE_COMMENTS).run_validation(data)


class TaskPatch(TaskBody):
    comment = comment_field()
    line_comments = LineComments(required=False, help_text="They are added to `comment`, each with its line quoted.")
    reopen = serializers.BooleanField(required=False)
    unblock_descriptor = UnblockDescriptor(required=False, allow_null=True)
    commit = serializers.CharField(
        required=False, allow_blank=True, max_length=64, help_text="With an approval: the `head` that you have read."
    )

    class Meta:
        model = Task
        fields = [*TaskBody.Meta.fields, "comment", "line_comments", "reopen", "unblock_descriptor", "commit"]

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(with_resume_as_reopen(data))


class CheckoutBody(ApiSerializer):
    agent_id = serializers.UUIDField(required=False)
    expected_statuses = serializers.ListField(child=serializers.ChoiceField(Status.values), required=False)


class Reason(ApiSerializer):
    comment = comment_field()


class CommentBody(ApiSerializer):
    body = serializers.CharField(max_length=BODY_LIMIT)
    attachment_ids = serializers.ListField(child=serializers.UUIDField(), required=False, max_length=20)
    reopen = serializers.BooleanField(required=False, help_text="The Board reopens a closed task with this comment.")

    def to_internal_value(self, data: Any) -> Any:
        refuse_unsupported(data, UNSUPPORTED)
        return super().to_internal_value(with_resume_as_reopen(data))
