import uuid
from typing import Any

from django.db.models import QuerySet

from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from agents.queries import find
from agents.serializers import CompanyHint
from goals.filters import ProjectFilter
from goals.models import Project
from paperclip.adapters.api import DiagnosisSerializer
from paperclip.company.project_serializers import ProjectBody, ProjectDetail, ProjectWithSettings, render_project
from paperclip.company.services import projects
from paperclip.company.services.repository_trials import diagnose_repository
from paperclip.lib.findings import Diagnosis

PROJECT = "projects/<str:ref>"


@api.get(
    f"{COMPANY}/projects",
    reply=ProjectWithSettings,
    page=500,
    filters=ProjectFilter,
    render_row=lambda call, project: render_project(call.actor, project),
)
def list_projects(call: Call, company_id: uuid.UUID) -> QuerySet[Project]:
    return call.actor.get(Company, company_id).projects.order_by("id")


@api.post(f"{COMPANY}/projects", body=ProjectBody, reply=ProjectDetail, status=201)
def create_project(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    project = projects.create_project(actor=call.actor, company_id=company_id, **call.body)
    return render_project(call.actor, project, ProjectDetail)


@api.get(PROJECT, query=CompanyHint, reply=ProjectDetail)
def get_project(call: Call, ref: str) -> dict[str, Any]:
    return render_project(call.actor, find(call.actor, Project, ref, **call.query), ProjectDetail)


@api.patch(PROJECT, query=CompanyHint, body=ProjectBody, reply=ProjectDetail)
def update_project(call: Call, ref: str) -> dict[str, Any]:
    """`workspace` is merged by key, and null removes one."""
    project_id = find(call.actor, Project, ref, **call.query).id
    project = projects.update_project(actor=call.actor, project_id=project_id, **call.body)
    return render_project(call.actor, project, ProjectDetail)


@api.post(f"{PROJECT}/test", query=CompanyHint, reply=DiagnosisSerializer)
def test_project(call: Call, ref: str) -> Diagnosis:
    """Tries the project's repository on a worker, and says what is wrong with its settings. For admins."""
    return diagnose_repository(actor=call.actor, project=find(call.actor, Project, ref, **call.query))
