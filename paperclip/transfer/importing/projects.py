from typing import Any

from goals.models import Project
from goals.serializers import ProjectBody
from goals.services import create_project
from paperclip.lib.rest.serializers import Cents, ModelWire
from paperclip.transfer.importing.context import Arrival
from paperclip.transfer.packages.entries import Entry, described
from paperclip.transfer.packages.files import folders_above

PROJECT = ("status", "targetDate", "color", "archivedAt", "workspace")
PROJECT_BUDGET = ("budgetMonthlyCents", "budgetMonthlyTokens")


class ProjectBudget(ModelWire):
    budget_monthly_cents = Cents(source="budget_monthly_micros")

    class Meta:
        model = Project
        fields = ["budget_monthly_cents", "budget_monthly_tokens"]


def import_projects(arrival: Arrival) -> None:
    for entry in arrival.package.entries["project"]:
        values = {"name": entry.text("name") or entry.slug, "description": described(entry), **entry.pick(*PROJECT)}
        goals = [arrival.find(arrival.goals, entry, "goal", ref) for ref in entry.items("goals")]
        arrival.projects.rows[entry] = project = create_project(
            **arrival.owner,
            lead_agent_id=arrival.id_of(arrival.agents, entry, "owner", "leadAgentSlug"),
            goal_ids=[goal.id for goal in goals if goal],
            **arrival.fit(entry, ProjectBody, values, name="Project"),
            **arrival.fit(entry, ProjectBudget, entry.pick(*PROJECT_BUDGET)),
        )
        if project.workspace_path:
            arrival.note(entry, f"Its agents will work in {project.workspace_path}. Check that.")
    arrival.counts["project"] = len(arrival.projects.rows)


def placement(arrival: Arrival, entry: Entry) -> dict[str, Any]:
    """The project and goal of a task or routine. One that lies in a project's folder belongs to it."""
    if "project" not in entry.values:
        holders = (arrival.projects.by_path.get(folder) for folder in folders_above(entry.folder))
        entry.values["project"] = next((holder.path for holder in holders if holder), None)
    return {
        "project_id": arrival.id_of(arrival.projects, entry, "project"),
        "goal_id": arrival.id_of(arrival.goals, entry, "goal"),
    }
