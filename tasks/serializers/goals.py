from typing import Any

from rest_framework import serializers

from paperclip.lib.rest.serializers import ApiSerializer
from tasks.models import Status, Task
from tasks.serializers.replies import TaskLink, TaskSerializer


class GoalProgress(ApiSerializer):
    goal_id = serializers.UUIDField(source="goal.id")
    title = serializers.CharField(source="goal.title")
    parent_id = serializers.UUIDField(source="goal.parent_id", allow_null=True)
    counts = serializers.SerializerMethodField()
    total = serializers.IntegerField(help_text="Without cancelled tasks.")
    done = serializers.IntegerField()
    percent = serializers.IntegerField()

    def get_counts(self, progress: Any) -> dict[str, int]:
        return {status: progress.counts[status] for status in Status.values}


class Blocker(TaskSerializer):
    class Meta:
        model = Task
        fields = [*TaskLink.Meta.fields, "goal_id", "blocked_reason", "blocked_at", "waiting_on"]


class GoalReport(GoalProgress):
    sub_goals = GoalProgress(many=True, read_only=True)
    blockers = Blocker(many=True, read_only=True)
