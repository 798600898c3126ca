import uuid
from typing import Any

from rest_framework import serializers

from goals.models import Goal, Project
from paperclip.lib.db.compiled import by_ids
from paperclip.lib.rest.serializers import ENTITY_FIELDS, ApiModelSerializer, Cents, render


class GoalBody(ApiModelSerializer):
    class Meta:
        model = Goal
        fields = ["title", "description", "level", "status", "parent_id", "owner_agent_id"]


class GoalSerializer(ApiModelSerializer):
    class Meta:
        model = Goal
        fields = [*ENTITY_FIELDS, *GoalBody.Meta.fields]


class Workspace(ApiModelSerializer):
    class Meta:
        model = Project
        fields = ["cwd", "repo_ref"]
        extra_kwargs = {"cwd": {"source": "workspace_path"}, "repo_ref": {"source": "workspace_ref"}}


class ProjectBody(ApiModelSerializer):
    workspace = Workspace(source="*", required=False, help_text="Only the Board sets this.")
    goal_ids = serializers.ListField(child=serializers.UUIDField(), required=False, max_length=100)
    goal_id = serializers.UUIDField(required=False, allow_null=True, help_text="Short for a `goalIds` of one.")

    class Meta:
        model = Project
        fields = [
            *["name", "description", "status", "goal_ids", "goal_id", "lead_agent_id"],
            *["target_date", "color", "archived_at", "workspace"],
        ]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "goal_id" in attrs:
            goal_id = attrs.pop("goal_id")
            attrs.setdefault("goal_ids", [goal_id] if goal_id else [])
        return attrs


class ProjectSerializer(ApiModelSerializer):
    workspace = Workspace(source="*")
    goal_id = serializers.SerializerMethodField()
    budget_monthly_cents = Cents(source="budget_monthly_micros")
    spent_monthly_cents = Cents(source="month_micros")

    class Meta:
        model = Project
        fields = [
            *ENTITY_FIELDS,
            "url_key",
            "budget_monthly_cents",
            "budget_monthly_tokens",
            "spent_monthly_cents",
            *ProjectBody.Meta.fields,
        ]

    def get_goal_id(self, project: Project) -> uuid.UUID | None:
        return next(iter(project.goal_ids), None)


class ProjectDetail(ProjectSerializer):
    goals = serializers.SerializerMethodField()

    class Meta:
        model = Project
        fields = [*ProjectSerializer.Meta.fields, "goals"]

    def get_goals(self, project: Project) -> list[dict[str, Any]]:
        return [render(GoalSerializer, goal) for goal in by_ids(Goal, project.goal_ids)]
