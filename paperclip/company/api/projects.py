import uuid

from django.db.models import QuerySet

from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from agents.queries import find
from agents.serializers import CompanyHint
from goals import services
from goals.filters import ProjectFilter
from goals.models import Project
from goals.serializers import ProjectBody, ProjectDetail, ProjectSerializer


@api.get(f"{COMPANY}/projects", reply=ProjectSerializer, page=500, filters=ProjectFilter)
def list_projects(call: Call, company_id: uuid.UUID) -> QuerySet[Project]:
    return call.actor.get(Company, company_id).projects.order_by("id")


@api.post(f"{COMPANY}/projects", body=ProjectBody, reply=ProjectDetail, status=201)
def create_project(call: Call, company_id: uuid.UUID) -> Project:
    return services.create_project(actor=call.actor, company_id=company_id, **call.body)


@api.get("projects/<str:ref>", query=CompanyHint, reply=ProjectDetail)
def get_project(call: Call, ref: str) -> Project:
    return find(call.actor, Project, ref, **call.query)


@api.patch("projects/<str:ref>", query=CompanyHint, body=ProjectBody, reply=ProjectDetail)
def update_project(call: Call, ref: str) -> Project:
    project = find(call.actor, Project, ref, **call.query)
    return services.update_project(actor=call.actor, project_id=project.id, **call.body)
