"""Importing projects."""

from typing import Any

from goals.models import Project
from goals.serializers import ProjectBody
from goals.services import create_project
from paperclip.lib.rest.serializers import ApiModelSerializer, Cents
from paperclip.transfer.importing.context import ImportContext
from paperclip.transfer.packages.entries import Entry, description_of
from paperclip.transfer.packages.files import folders_above

PROJECT = ("status", "targetDate", "color", "archivedAt", "workspace")
PROJECT_BUDGET = ("budgetMonthlyCents", "budgetMonthlyTokens")


class ProjectBudget(ApiModelSerializer):
    budget_monthly_cents = Cents(source="budget_monthly_micros")

    class Meta:
        model = Project
        fields = ["budget_monthly_cents", "budget_monthly_tokens"]


def import_projects(context: ImportContext) -> None:
    for entry in context.package.entries["project"]:
        values = {
            "name": entry.text("name") or entry.slug,
            "description": description_of(entry),
            **entry.pick(*PROJECT),
        }
        goals = [context.find(context.goals, entry, "goal", ref) for ref in entry.items("goals")]
        context.projects.rows[entry] = project = create_project(
            **context.owner,
            lead_agent_id=context.id_of(context.agents, entry, "owner", "leadAgentSlug"),
            goal_ids=[goal.id for goal in goals if goal],
            **context.validated_fields(entry, ProjectBody, values, name="Project"),
            **context.validated_fields(entry, ProjectBudget, entry.pick(*PROJECT_BUDGET)),
        )
        if project.workspace_path:
            context.note(entry, f"Its agents will work in {project.workspace_path}. Check that.")
    context.counts["project"] = len(context.projects.rows)


def project_and_goal(context: ImportContext, entry: Entry) -> dict[str, Any]:
    """Return the project and goal ids of a task or routine.

    By default, its project is the one whose folder it is in.
    """
    if "project" not in entry.values:
        holders = (context.projects.by_path.get(folder) for folder in folders_above(entry.folder))
        entry.values["project"] = next((holder.path for holder in holders if holder), None)
    return {
        "project_id": context.id_of(context.projects, entry, "project"),
        "goal_id": context.id_of(context.goals, entry, "goal"),
    }
