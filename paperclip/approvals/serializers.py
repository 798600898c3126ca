import uuid
from typing import Any

from rest_framework import serializers

from paperclip.approvals.models import Approval, ApprovalComment, ApprovalType, Question, QuestionKind, QuestionStatus
from paperclip.lib.rest.serializers import (
    ENTITY_FIELDS,
    ApiModelSerializer,
    ApiSerializer,
    OptionalText,
    Timestamp,
    UserId,
    parse,
)
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT, camel
from tasks.models import Priority


class Resubmission(ApiSerializer):
    payload = serializers.DictField(required=False)


class ApprovalBody(ApiSerializer):
    type = serializers.ChoiceField(ApprovalType.values)
    payload = serializers.DictField(
        help_text="`title` or `summary` names it. For spending, `amount` is the new monthly budget in cents, and"
        " `scopeId` the company, project or agent (by default the caller)."
    )
    issue_ids = serializers.ListField(source="task_ids", child=serializers.UUIDField(), required=False, max_length=100)
    requested_by_agent_id = serializers.UUIDField(required=False, allow_null=True)


class Decision(ApiSerializer):
    decision_note = OptionalText(source="note", max_length=BODY_LIMIT // 2)


class ApprovalLink(ApiSerializer):
    approval_id = serializers.UUIDField()


class ApprovalSerializer(ApiModelSerializer):
    class Meta:
        model = Approval
        fields = [
            *ENTITY_FIELDS,
            *["type", "status", "title", "payload", "requested_by_agent_id", "requested_by_user_id"],
            *["decision_note", "decided_by_user_id", "decided_at"],
        ]


class ApprovalCommentBody(ApiSerializer):
    body = serializers.CharField(max_length=BODY_LIMIT)


class ApprovalCommentSerializer(ApiModelSerializer):
    author_agent_id = serializers.UUIDField(source="agent_id", allow_null=True)
    author_user_id = UserId(source="user_id", allow_null=True)

    class Meta:
        model = ApprovalComment
        fields = ["id", "created_at", "approval_id", "author_agent_id", "author_user_id", "body"]


def key() -> serializers.CharField:
    return serializers.CharField(max_length=120)


def note(length: int) -> serializers.CharField:
    return serializers.CharField(max_length=length, default=None, allow_null=True, allow_blank=True)


class PayloadPart(ApiSerializer):
    """Part of a payload. It is stored as it is sent, in camelCase, with its defaults filled in."""

    DISTINCT: tuple[str, str] | None = None  # a list, and the key that its items must not repeat

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if self.DISTINCT:
            name, by = self.DISTINCT
            if len({item[by] for item in attrs[name]}) < len(attrs[name]):
                raise serializers.ValidationError(f"Each of the {name} needs its own {by}.")
        return {camel(name): str(value) if isinstance(value, uuid.UUID) else value for name, value in attrs.items()}


class Option(PayloadPart):
    id, label, description = key(), key(), note(500)  # type: ignore[assignment]


class Confirmation(PayloadPart):
    prompt = serializers.CharField(max_length=1000)
    details_markdown, accept_label, reject_label = note(20_000), note(80), note(80)
    reject_requires_reason = serializers.BooleanField(default=False)
    target = serializers.DictField(default=None, allow_null=True)


class Checkboxes(Confirmation):
    DISTINCT = ("options", "id")
    options = serializers.ListField(child=Option(), min_length=1, max_length=200)
    default_selected_option_ids = serializers.ListField(child=key(), default=list, max_length=200)
    min_selected = serializers.IntegerField(min_value=0, max_value=200, default=0)
    max_selected = serializers.IntegerField(min_value=0, max_value=200, default=None, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        ids = {option["id"] for option in attrs["options"]}
        if attrs["min_selected"] > min(len(ids), attrs["max_selected"] or len(ids)):
            raise serializers.ValidationError("minSelected cannot be met.")
        if not ids.issuperset(attrs["default_selected_option_ids"]):
            raise serializers.ValidationError("Every default must be one of the options.")
        return super().validate(attrs)


class AskedQuestion(PayloadPart):
    DISTINCT = ("options", "id")
    id, help_text = key(), note(1000)  # type: ignore[assignment]
    prompt = serializers.CharField(max_length=500)
    selection_mode = serializers.ChoiceField(["single", "multi"])
    required = serializers.BooleanField(default=False)  # type: ignore[assignment]
    options = serializers.ListField(child=Option(), min_length=1, max_length=10)


class Questions(PayloadPart):
    DISTINCT = ("questions", "id")
    questions = serializers.ListField(child=AskedQuestion(), min_length=1, max_length=10)


class SuggestedTask(PayloadPart):
    client_key, parent_client_key, description, billing_code = key(), note(120), note(20_000), note(200)
    title = serializers.CharField(max_length=TITLE_LIMIT)
    priority = serializers.ChoiceField(Priority.values, default=None, allow_null=True)
    assignee_agent_id = serializers.UUIDField(default=None, allow_null=True)


class SuggestedTasks(PayloadPart):
    DISTINCT = ("tasks", "clientKey")
    tasks = serializers.ListField(child=SuggestedTask(), min_length=1, max_length=50)


PAYLOADS: dict[str, type[PayloadPart]] = {
    QuestionKind.CONFIRMATION: Confirmation,
    QuestionKind.CHECKBOXES: Checkboxes,
    QuestionKind.QUESTIONS: Questions,
    QuestionKind.SUGGESTED_TASKS: SuggestedTasks,
}


class QuestionBody(ApiSerializer):
    kind = serializers.ChoiceField(QuestionKind.values)
    payload = serializers.DictField()
    title, summary = OptionalText(max_length=TITLE_LIMIT), OptionalText(max_length=2000)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        try:
            return attrs | {"payload": {"version": 1, **parse(PAYLOADS[attrs["kind"]], attrs["payload"])}}
        except serializers.ValidationError as error:
            raise serializers.ValidationError({"payload": error.detail}) from None


class Acceptance(ApiSerializer):
    selected_option_ids = serializers.ListField(child=key(), required=False, max_length=200)
    selected_client_keys = serializers.ListField(child=key(), required=False, max_length=50)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return {"selected": next(iter(attrs.values()), None)}


class Answer(ApiSerializer):
    question_id = key()
    option_ids = serializers.ListField(child=key(), required=False, max_length=20)
    other_text = OptionalText(max_length=4000)


class Answers(ApiSerializer):
    answers = serializers.ListField(child=Answer(), max_length=20)


class Declining(ApiSerializer):
    reason = OptionalText(max_length=4000)


class QuestionSerializer(ApiModelSerializer):
    issue_id = serializers.UUIDField(source="task_id")
    status = serializers.ChoiceField(QuestionStatus.values, source="current_status")
    created_by_agent_id = serializers.UUIDField(source="requested_by_agent_id", allow_null=True)
    resolved_at = Timestamp(source="decided_at", allow_null=True)

    class Meta:
        model = Question
        fields = [
            *ENTITY_FIELDS,
            *[
                "issue_id",
                "kind",
                "status",
                "title",
                "summary",
                "payload",
                "result",
                "created_by_agent_id",
                "resolved_at",
            ],
        ]
