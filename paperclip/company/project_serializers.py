from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.actor import Actor
from agents.models import MemberRole
from goals.models import Goal, Project
from goals.serializers import PROJECT_FIELDS, GoalSerializer, ProjectSerializer, Workspace
from paperclip.adapters.environment import Environment, redacted
from paperclip.lib.db.compiled import by_ids
from paperclip.lib.rest.serializers import ApiModelSerializer, render
from paperclip.secrets.entries import Entry
from paperclip.secrets.masking import REDACTED


@extend_schema_field({"type": "string"})
class Token(serializers.Field[Any, Any, Any, Any]):
    """One private value, in any form that a variable's value takes. An empty one means none."""

    def to_internal_value(self, data: Any) -> Entry | None:
        data = data.strip() if isinstance(data, str) else data
        return None if data == "" else Environment().entry("repoToken", data)

    def to_representation(self, value: Any) -> Any:
        return value


class WorkspaceSettings(ApiModelSerializer):
    """Only an admin sets these, or sees more than `cwd`, `repoUrl` and `repoRef`. Null restores a default."""

    repo_token = Token(
        label="Access token",
        required=False,
        help_text="For a private https repository: a token, user:token or ${secret:key}. Agents never see it.",
    )
    env = Environment(
        label="Variables",
        required=False,
        help_text="For the set-up command, the agents and the check. The check gets no secrets.",
    )

    class Meta:
        model = Project
        # The API, the repository form, export and import all take their settings from this list, in this order.
        fields = [
            *["cwd", "repo_url", "repo_token", "repo_ref", "setup_command", "copy_files", "env", "allowed_domains"],
            *["check_command", "check_timeout_sec", "protected_paths", "land"],
        ]
        extra_kwargs = Workspace.Meta.extra_kwargs

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        fields = super().get_fields()
        for field in fields.values():
            field.allow_null = True
        return fields


def render_workspace(project: Project) -> dict[str, Any]:
    """Return all the settings, with REDACTED in place of each private value."""
    private = redacted(project.private_values)
    token = REDACTED if private.get("repository") else None
    return render(WorkspaceSettings, project, env=private.get("env", {}), repo_token=token)


class ProjectBody(ApiModelSerializer):
    workspace = WorkspaceSettings(source="*", required=False)
    goal_ids = serializers.ListField(child=serializers.UUIDField(), required=False, max_length=100)
    goal_id = serializers.UUIDField(required=False, allow_null=True, help_text="Short for a `goalIds` of one.")

    class Meta:
        model = Project
        fields = PROJECT_FIELDS

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "goal_id" in attrs:
            goal_id = attrs.pop("goal_id")
            attrs.setdefault("goal_ids", [goal_id] if goal_id else [])
        return attrs


class ProjectWithSettings(ProjectSerializer):
    workspace = WorkspaceSettings(source="*")  # type: ignore[assignment]


class ProjectDetail(ProjectWithSettings):
    goals = serializers.SerializerMethodField()

    class Meta:
        model = Project
        fields = [*ProjectSerializer.Meta.fields, "goals"]

    def get_goals(self, project: Project) -> list[dict[str, Any]]:
        return [render(GoalSerializer, goal) for goal in by_ids(Goal, project.goal_ids)]


def render_project(
    actor: Actor, project: Project, serializer: type[ProjectWithSettings] = ProjectWithSettings
) -> dict[str, Any]:
    sees_all = not actor.agent and actor.has_role(project.company_id, MemberRole.ADMIN)
    return render(serializer, project, workspace=render_workspace(project) if sees_all else render(Workspace, project))
