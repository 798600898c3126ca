"""What an agent is told at the start of a heartbeat."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from goals.serializers import GoalSerializer, ProjectSerializer
from paperclip.lib.rest.serializers import ApiModelSerializer, ApiSerializer, Timestamp, timestamp
from tasks.models import Comment, Status, Task
from tasks.models.inbox_order import ACTIONS
from tasks.queries.inbox import InboxItem, action_of
from tasks.serializers import materials
from tasks.serializers.branches import ChangesWithDiff
from tasks.serializers.replies import CommentSerializer, LinkedTask, RelatedTask


class InboxItemSerializer(ApiModelSerializer):
    action = serializers.SerializerMethodField()
    dependency_ready = serializers.SerializerMethodField()
    unresolved_blocker_count = serializers.SerializerMethodField()
    unresolved_blocker_issue_ids = serializers.ListField(source="open_blocker_ids", child=serializers.UUIDField())

    class Meta:
        model = Task
        fields = [
            *["id", "identifier", "title", "status", "priority", "action", "blocked_reason"],
            *["project_id", "goal_id", "parent_id", "assignee_agent_id", "checkout_run_id", "updated_at"],
            *["dependency_ready", "unresolved_blocker_count", "unresolved_blocker_issue_ids"],
        ]

    @extend_schema_field(serializers.ChoiceField(ACTIONS))
    def get_action(self, item: InboxItem) -> str:
        return action_of(item)

    def get_dependency_ready(self, item: InboxItem) -> bool:
        return not item.open_blocker_ids

    def get_unresolved_blocker_count(self, item: InboxItem) -> int:
        return len(item.open_blocker_ids)


class CommentCursor(ApiSerializer):
    total_comments = serializers.IntegerField()
    latest_comment_id = serializers.UUIDField(allow_null=True)
    latest_comment_at = Timestamp(allow_null=True)


def comment_cursor(task: Task, latest: Comment | None) -> dict[str, Any]:
    return {
        "totalComments": task.comment_count,
        "latestCommentId": latest.id if latest else None,
        "latestCommentAt": timestamp(latest.created_at) if latest else None,
    }


class HeartbeatContext(ApiSerializer):
    issue = LinkedTask()
    ancestors = RelatedTask(many=True, help_text="Parent first.")
    goal = GoalSerializer(allow_null=True)
    goal_ancestors = GoalSerializer(many=True, help_text="Parent first.")
    project = ProjectSerializer(allow_null=True)
    comments = CommentSerializer(many=True, help_text="The latest ones, oldest first.")
    comment_cursor = CommentCursor()
    attachments = materials.AttachmentSerializer(many=True)
    documents = materials.DocumentSummary(many=True)
    changes = ChangesWithDiff(allow_null=True, help_text="Null if it has never had a workspace or a branch.")
    wake_comment = CommentSerializer(allow_null=True)
    last_run = serializers.JSONField(allow_null=True, help_text="How the caller's previous run ended.")
    moves = serializers.ListField(
        child=serializers.ChoiceField(Status.values),
        help_text="Open to the caller now. `in_progress` means checkout.",
    )
