"""Importing projects."""

from typing import Any

from goals.models import Project
from paperclip.company.project_serializers import ProjectBody, WorkspaceSettings
from paperclip.company.services.projects import create_project
from paperclip.company.services.workspace_settings import API_KEYS, BadSettings, Settings, with_settings
from paperclip.lib.rest.serializers import ApiModelSerializer, Cents
from paperclip.lib.text import excerpt
from paperclip.transfer.importing.adapters import private_values
from paperclip.transfer.importing.context import ImportContext
from paperclip.transfer.packages.entries import Entry, description_of
from paperclip.transfer.packages.files import folders_above

PROJECT = ("status", "targetDate", "color", "archivedAt")
PROJECT_BUDGET = ("budgetMonthlyCents", "budgetMonthlyTokens")
TOKEN_INPUT = "repoToken"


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
        context.projects.rows[entry] = create_project(
            **context.owner,
            lead_agent_id=context.id_of(context.agents, entry, "owner", "leadAgentSlug"),
            goal_ids=[goal.id for goal in goals if goal],
            **context.validated_fields(entry, ProjectBody, values, name="Project"),
            **context.validated_fields(entry, ProjectBudget, entry.pick(*PROJECT_BUDGET)),
            **workspace_of(context, entry),
        )
    context.counts["project"] = len(context.projects.rows)


def workspace_of(context: ImportContext, entry: Entry) -> Settings:
    workspace, inputs = stated_workspace(context, entry), entry.part("inputs")
    given = workspace.mapping("env") | entry.mapping("env")
    values = workspace.pick(*(key for key in API_KEYS.values() if key != TOKEN_INPUT))
    values["env"] = private_values(context, entry, given, inputs.part("env"))
    values[TOKEN_INPUT] = private_values(context, entry, {}, inputs.part("repository")).get(TOKEN_INPUT)
    context.note_unread(workspace, "workspace.")
    context.note_unread(inputs, "inputs.")
    settings = usable_settings(context, entry, context.validated_fields(entry, WorkspaceSettings, values))
    if place := settings.get("workspace_path") or settings.get("repo_url"):
        context.note(entry, f"Its agents will work in {place}. Check that.")
    if to_review := [
        f"{key} {value if isinstance(value, str) else ', '.join(value)}"
        for name, key in API_KEYS.items()
        if (name in ("copy_files", "env") or name.endswith("_command")) and (value := settings.get(name))
    ]:
        context.note(entry, f"Check this before you resume its agents: {excerpt('; '.join(to_review), 1000)}")
    return settings


def stated_workspace(context: ImportContext, entry: Entry) -> Entry:
    """The Node product lists several `workspaces` by key, of which a project here takes the primary one."""
    if "workspace" in entry.values:
        return entry.part("workspace")
    listed = entry.part("workspaces")
    found = {key: listed.part(key) for key in list(listed.values)}
    chosen, *others = sorted(found, key=lambda key: not found[key].take("isPrimary")) or [""]
    for key in others:
        context.note(entry, f"A project has one repository here, so its workspace “{key}” was left out.")
    workspace = found.get(chosen, listed)
    workspace.pick("name", "sourceType", "visibility")
    workspace.values["repoRef"] = workspace.take("repoRef", "defaultRef")
    return workspace


def usable_settings(context: ImportContext, entry: Entry, settings: Settings) -> Settings:
    """Leave out each setting that the service would refuse, with a note."""
    while True:
        try:
            with_settings(Project(company=context.company), settings)
            return settings
        except BadSettings as refusal:
            for name, problem in refusal.problems.items():
                context.note(entry, f"“workspace.{API_KEYS[name]}” was left out. {problem}")
                del settings[name]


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
