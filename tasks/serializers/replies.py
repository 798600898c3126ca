"""What clients are told about tasks."""

import uuid
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.actor import Actor
from goals.serializers import GoalSerializer, ProjectSerializer
from paperclip.lib.db.compiled import by_ids
from paperclip.lib.rest.serializers import ENTITY_FIELDS, ApiModelSerializer, ApiSerializer, Timestamp, UserId, render
from paperclip.lib.text import excerpt
from tasks.models import Comment, Label, Party, Status, Task, WaitReason, WorkProduct, stages
from tasks.models.branches import branch_of
from tasks.permissions import visible_to
from tasks.queries.links import blockers_of, waiters_of, with_results
from tasks.queries.materials import documents_of, list_materials, summaries_of
from tasks.serializers import materials

LIST_DESCRIPTION_LENGTH = 1200
EVENT_DESCRIPTION_LENGTH = 2000
MAX_LINKED = 200
LABEL_KEYS = ("id", "name", "color")


class TaskLink(ApiModelSerializer):
    class Meta:
        model = Task
        fields = ["id", "identifier", "title", "status", "priority", "assignee_agent_id", "assignee_user_id"]


class RelatedTask(TaskLink):
    """A parent, subtask or blocker, with its result. `readable_links` gives the values."""

    branch = serializers.SerializerMethodField(help_text="Null until it has work.")
    landed_commit = serializers.CharField(allow_null=True)
    closing_comment = serializers.CharField(allow_null=True, help_text="What its author said on finishing it.")

    class Meta:
        model = Task
        fields = [*TaskLink.Meta.fields, "branch", "delivery", "landed_commit", "closing_comment"]

    def get_branch(self, task: Any) -> str | None:
        return branch_of(task.identifier) if task.branch_head else None


class WaitingOn(ApiSerializer):
    type = serializers.ChoiceField(Party.values, source="waiting_on")
    reason = serializers.ChoiceField(WaitReason.values, source="waiting_reason")
    agent_id = serializers.UUIDField(source="waiting_agent_id", allow_null=True)
    since = Timestamp(source="waiting_since")
    escalates_at = Timestamp(allow_null=True)


class TaskSerializer(ApiModelSerializer):
    issue_number = serializers.IntegerField(source="number")
    offered_to_agent_ids = serializers.ListField(source="offered_to_ids", child=serializers.UUIDField())
    execution_run_id = serializers.UUIDField(source="checkout_run_id", allow_null=True)
    cross_team = serializers.BooleanField(source="is_cross_team")
    waiting_on = serializers.SerializerMethodField()
    execution_state = serializers.SerializerMethodField()
    last_activity_at = Timestamp(source="updated_at")
    origin_kind = serializers.CharField()
    labels = serializers.SerializerMethodField()

    class Meta:
        model = Task
        fields = [
            *ENTITY_FIELDS,
            *["identifier", "issue_number", "title", "description", "status", "priority", "waiting_on", "delivery"],
            *[
                "assignee_agent_id",
                "assignee_user_id",
                "offered_to_agent_ids",
                "checkout_run_id",
                "execution_run_id",
            ],
            *["project_id", "goal_id", "parent_id", "billing_code", "cross_team", "request_depth"],
            *["created_by_agent_id", "created_by_user_id", "execution_policy", "execution_state"],
            *[
                "blocked_reason",
                "unblock_descriptor",
                "blocked_at",
                "started_at",
                "completed_at",
                "cancelled_at",
            ],
            *["last_activity_at", "origin_kind", "origin_id", "label_ids", "labels"],
        ]

    @extend_schema_field(WaitingOn(allow_null=True))
    def get_waiting_on(self, task: Task) -> dict[str, Any] | None:
        return render(WaitingOn, task) if task.waiting_on else None

    def get_labels(self, task: Task) -> list[dict[str, Any]]:
        return [{name: getattr(label, name) for name in LABEL_KEYS} for label in by_ids(Label, task.label_ids)]

    def get_execution_state(self, task: Task) -> dict[str, Any] | None:
        pending, policy = task.status == Status.IN_REVIEW and not task.is_at_server_gate, stages(task)
        if not (pending or policy or task.review_outcome):
            return None
        approved = task.status == Status.DONE and task.review_outcome == "approved"
        returned = task.review_outcome == "changes_requested"
        stage = policy[task.review_stage] if pending and policy else {}
        return {
            "status": "pending"
            if pending
            else "completed"
            if approved
            else "changes_requested"
            if returned
            else "idle",
            "currentStageId": stage.get("id"),
            "currentStageIndex": task.review_stage if pending else None,
            "currentStageType": stage.get("type", "review") if pending else None,
            "currentParticipant": party(task.waiting_agent_id) if pending else None,
            "returnAssignee": party(task.assignee_agent_id, task.assignee_user_id),
            "completedStageIds": [done["id"] for done in (policy if approved else policy[: task.review_stage])],
            "lastDecisionOutcome": task.review_outcome or None,
            "changesRequestedCount": task.changes_requested_count,
        }


def party(agent_id: uuid.UUID | None, user_id: int | None = None) -> dict[str, Any]:
    return {
        "type": "agent" if agent_id else "user",
        "agentId": agent_id,
        "userId": str(user_id) if user_id else None,
    }


class TaskListItem(TaskSerializer):
    """A task in a list. The query annotates `label_list`, and `description_start` to avoid reading long briefs."""

    description = serializers.SerializerMethodField()
    description_truncated = serializers.SerializerMethodField()

    class Meta:
        model = Task
        fields = [*TaskSerializer.Meta.fields, "description_truncated"]

    def get_labels(self, task: Any) -> list[dict[str, Any]]:
        return list(task.label_list)

    def get_description(self, task: Any) -> str | None:
        return task.description_start[:LIST_DESCRIPTION_LENGTH] or None

    def get_description_truncated(self, task: Any) -> bool:
        return len(task.description_start) > LIST_DESCRIPTION_LENGTH


def readable_links(reader: Actor, linked: QuerySet[Task]) -> QuerySet[Task]:
    return with_results(visible_to(reader, linked).only(*TaskLink.Meta.fields, "delivery"))[:MAX_LINKED]


def ancestors_of(task: Task, reader: Actor) -> Iterable[Task]:
    """Return the ancestors that the reader may see, parent first."""
    if task.parent_id is None:
        return []
    return readable_links(reader, Task.objects.filter(id__in=task.ancestor_ids).order_by("-ancestor_ids__len"))


def links_of(task: Task, reader: Actor) -> dict[str, Iterable[Task]]:
    """Return the values for `LinkedTask`: the linked tasks that this reader may see."""
    if not task.has_links:
        return {"blocked_by": [], "blocks": [], "children": []}
    linked = {"blocked_by": blockers_of(task), "blocks": waiters_of(task), "children": task.subtasks.order_by("number")}
    return {name: readable_links(reader, tasks) for name, tasks in linked.items()}


class LinkedTask(TaskSerializer):
    """A task with its blockers, its subtasks and the tasks that it blocks. `links_of` gives those values."""

    blocked_by = RelatedTask(many=True, read_only=True)
    blocks = RelatedTask(many=True, read_only=True)
    children = RelatedTask(many=True, read_only=True)

    class Meta:
        model = Task
        fields = [*TaskSerializer.Meta.fields, "blocked_by", "blocks", "children"]


class TaskDetail(LinkedTask):
    ancestors = RelatedTask(many=True, read_only=True)
    goal = GoalSerializer(allow_null=True)
    project = ProjectSerializer(allow_null=True)
    plan_document = serializers.SerializerMethodField()
    document_summaries = serializers.SerializerMethodField()
    work_products = serializers.SerializerMethodField()

    class Meta:
        model = Task
        fields = [
            *LinkedTask.Meta.fields,
            *["ancestors", "goal", "project", "plan_document", "document_summaries", "work_products"],
        ]

    @extend_schema_field(materials.DocumentSerializer(allow_null=True))
    def get_plan_document(self, task: Task) -> dict[str, Any] | None:
        plan = documents_of(task).filter(key="plan").first() if task.has_materials else None
        return render(materials.DocumentSerializer, plan) if plan else None

    @extend_schema_field(materials.DocumentSummary(many=True))
    def get_document_summaries(self, task: Task) -> list[dict[str, Any]]:
        return [render(materials.DocumentSummary, document) for document in summaries_of(task)]

    @extend_schema_field(materials.WorkProductSerializer(many=True))
    def get_work_products(self, task: Task) -> list[dict[str, Any]]:
        return [render(materials.WorkProductSerializer, product) for product in list_materials(WorkProduct, task)]


class EventTask(TaskSerializer):
    """A task as it appears in a webhook's event."""

    url = serializers.SerializerMethodField()
    description = serializers.SerializerMethodField()

    class Meta:
        model = Task
        fields = [
            *["id", "identifier", "url", "title", "description", "status", "priority", "blocked_reason", "waiting_on"],
            *["assignee_agent_id", "assignee_user_id", "offered_to_agent_ids"],
            *["goal_id", "project_id", "parent_id", "billing_code", "label_ids", "delivery"],
        ]

    def get_url(self, task: Task) -> str:
        return f"{settings.PUBLIC_URL}{task.get_absolute_url()}"

    def get_description(self, task: Task) -> str | None:
        return excerpt(task.description, EVENT_DESCRIPTION_LENGTH) or None


class CommentSerializer(ApiModelSerializer):
    issue_id = serializers.UUIDField(source="task_id")
    author_type = serializers.CharField(source="actor_type")
    author_agent_id = serializers.UUIDField(source="agent_id", allow_null=True)
    author_user_id = UserId(source="user_id", allow_null=True)
    created_by_run_id = serializers.UUIDField(source="run_id", allow_null=True)
    updated_at = Timestamp(source="created_at")

    class Meta:
        model = Comment
        fields = [
            *ENTITY_FIELDS,
            *["issue_id", "body", "author_type", "author_agent_id", "author_user_id", "created_by_run_id"],
            "by_commenter",
        ]


class WarningSerializer(ApiSerializer):
    code = serializers.CharField()
    message = serializers.CharField()


class CompanyWarning(WarningSerializer):
    count = serializers.IntegerField()
    issues = TaskLink(source="tasks", many=True, help_text="A few of them.")


class CreatedTask(TaskSerializer):
    warnings = WarningSerializer(many=True, read_only=True)

    class Meta:
        model = Task
        fields = [*TaskSerializer.Meta.fields, "warnings"]


class UpdatedTask(CreatedTask):
    changes = serializers.JSONField(read_only=True, help_text="Each changed field, as `{from, to}`.")
    comment = CommentSerializer(read_only=True, allow_null=True)

    class Meta:
        model = Task
        fields = [*CreatedTask.Meta.fields, "changes", "comment"]
