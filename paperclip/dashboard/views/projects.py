import uuid

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from agents.models import MemberRole
from goals.models import Project
from paperclip.dashboard import charts
from paperclip.dashboard.costs.spend import budget_of
from paperclip.dashboard.forms.projects import ProjectForm
from paperclip.dashboard.forms.repository import ConnectRepository, RepositoryForm, private_settings
from paperclip.dashboard.pages import company_page, saved
from paperclip.dashboard.pipeline import pipeline_of, target_state
from paperclip.dashboard.rows import stuck_rows
from paperclip.dashboard.viewer import Viewer
from tasks.models import Status
from tasks.models.task import LIST_ORDER
from tasks.queries.goal_progress import counts_by_project

MAX_OPEN = 10
MOVING = (Status.TODO, Status.IN_PROGRESS, Status.IN_REVIEW)


def find_project(viewer: Viewer, project_id: uuid.UUID) -> Project:
    return get_object_or_404(viewer.company.projects, id=project_id)


@company_page()
def project_list(viewer: Viewer) -> HttpResponse:
    archived = "archived" in viewer.request.GET
    projects = [project for project in viewer.projects.values() if bool(project.archived_at) == archived]
    counts = counts_by_project(project.id for project in projects)
    return viewer.render(
        "projects/list",
        rows=[(project, counts[project.id], viewer.agents.get(project.lead_agent_id)) for project in projects],
        archived=archived,
        has_others=len(projects) < len(viewer.projects),
    )


@company_page()
def project_page(viewer: Viewer, project_id: uuid.UUID) -> HttpResponse:
    project = find_project(viewer, project_id)
    tasks, progress = project.tasks.all(), counts_by_project([project.id])[project.id]
    return viewer.render(
        "projects/project",
        project=project,
        scope_query=f"&project={project.id}",
        lead=viewer.agents.get(project.lead_agent_id) if project.lead_agent_id else None,
        goals=[viewer.goals[goal_id] for goal_id in project.goal_ids],
        settings=private_settings(project) if viewer.is_admin else [],
        progress=progress,
        segments=charts.segments(progress),
        burn_up=charts.burn_up(tasks, progress),
        budget=budget_of(viewer, project),
        pipeline=pipeline_of(viewer, tasks) if project.has_workspace else None,
        target=target_state(project) if project.has_workspace else None,
        stuck=stuck_rows(viewer, tasks),
        moving=viewer.rows(tasks.filter(status__in=MOVING).order_by(*LIST_ORDER), MAX_OPEN),
    )


@company_page(MemberRole.MEMBER, is_live=False)
def edit_project(viewer: Viewer, project_id: uuid.UUID | None = None) -> HttpResponse:
    project = find_project(viewer, project_id) if project_id else None
    form = ProjectForm(viewer, project)
    if form.submit():
        messages.success(viewer.request, form.outcome)
        return redirect(form.row)
    return viewer.render("projects/edit", form=form, project=project)


@company_page(MemberRole.ADMIN, is_live=False)
def edit_repository(viewer: Viewer, project_id: uuid.UUID | None = None) -> HttpResponse:
    """Without a project, the form makes one."""
    project = find_project(viewer, project_id) if project_id else None
    form = RepositoryForm(viewer, project) if project else ConnectRepository(viewer)
    if form.submit():
        for warning in form.warnings:
            messages.warning(viewer.request, warning)
        message = form.outcome if project else f"Connected the repository, as the project {form.row}."
        return saved(viewer, message, form.row.get_absolute_url(), next_step=viewer.url("new-agent", setup=1))
    return viewer.render("projects/edit_repository", form=form, project=project)
