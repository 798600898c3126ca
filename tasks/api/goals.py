import uuid
from typing import Any

from rest_framework import serializers

from agents.models import Company
from agents.rest.routing import COMPANY, Call, api
from agents.rest.serializers import Wire, extended
from goals.models import Goal
from goals.serializers import GoalBody, GoalSerializer
from goals.services import serving_goal, with_sub_goals
from tasks import goal_progress
from tasks.api.serializers import TaskLink, TaskSerializer
from tasks.goal_progress import Progress
from tasks.models import Status, Task
from tasks.visibility import visible_to

MOST_BLOCKERS = 100


class GoalProgress(Wire):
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


@api.patch("goals/<uuid:goal_id>", body=GoalBody, reply=GoalSerializer)
def update_goal(call: Call, goal_id: uuid.UUID) -> Goal:
    return goal_progress.update_goal(actor=call.actor, goal_id=goal_id, **call.body)


@api.get(f"{COMPANY}/goals/progress", reply=GoalProgress, many=True)
def list_goal_progress(call: Call, company_id: uuid.UUID) -> list[Progress]:
    """Every goal in tree order, each counting the tasks of its sub-goals too."""
    return goal_progress.progress_of(call.actor.get(Company, company_id).goals.all())


@api.get("goals/<uuid:goal_id>/progress", reply=GoalReport)
def get_goal_progress(call: Call, goal_id: uuid.UUID) -> Progress:
    """With its sub-goals, and the blocked tasks that hold it up, longest blocked first."""
    goal = call.actor.get(Goal, goal_id)
    progress, *below = goal_progress.progress_of(with_sub_goals(goal.id))
    blocked = visible_to(call.actor, serving_goal(Task.objects.filter(status=Status.BLOCKED), goal.id))
    blockers = blocked.defer("description").order_by("blocked_at")[:MOST_BLOCKERS]
    return extended(progress, sub_goals=below, blockers=blockers)
