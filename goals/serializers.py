import uuid

from rest_framework import serializers

from goals.models import Goal, Project
from paperclip.lib.rest.serializers import ENTITY_FIELDS, ApiModelSerializer, Cents


class GoalBody(ApiModelSerializer):
    class Meta:
        model = Goal
        fields = ["title", "description", "level", "status", "parent_id", "owner_agent_id"]


class GoalSerializer(ApiModelSerializer):
    class Meta:
        model = Goal
        fields = [*ENTITY_FIELDS, *GoalBody.Meta.fields]


class Workspace(ApiModelSerializer):
    """The workspace settings that everybody in the company may see."""

    class Meta:
        model = Project
        fields = ["cwd", "repo_url", "repo_ref"]
        extra_kwargs = {"cwd": {"source": "workspace_path"}, "repo_ref": {"source": "workspace_ref"}}


PROJECT_FIELDS = [
    *["name", "description", "status", "goal_ids", "goal_id", "lead_agent_id"],
    *["target_date", "color", "archived_at", "workspace"],
]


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
            *PROJECT_FIELDS,
        ]

    def get_goal_id(self, project: Project) -> uuid.UUID | None:
        return next(iter(project.goal_ids), None)
