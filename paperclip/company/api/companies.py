import uuid
from typing import Any

from django.db.models import QuerySet

from agents.actor import person_name
from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from agents.queries import board_of
from agents.serializers import CompanyBody, CompanySerializer, MemberSerializer
from goals.queries import Scope
from paperclip.company.services import budgets, companies


@api.get("companies", reply=CompanySerializer, page=500)
def list_companies(call: Call) -> QuerySet[Company]:
    call.actor.require_board("list companies")
    return call.actor.scope(Company.objects.order_by("created_at", "id"), "id")


@api.post("companies", body=CompanyBody, reply=CompanySerializer, status=201)
def create_company(call: Call) -> Company:
    return companies.create_company(actor=call.actor, **call.body)


@api.get(COMPANY, reply=CompanySerializer)
def get_company(call: Call, company_id: uuid.UUID) -> Company:
    return call.actor.get(Company, company_id)


@api.get(f"{COMPANY}/members", reply=MemberSerializer, many=True)
def list_board_members(call: Call, company_id: uuid.UUID) -> list[dict[str, Any]]:
    """The people that a task can be assigned to."""
    company = call.actor.get(Company, company_id)
    return [{"id": str(user.id), "name": person_name(user)} for user in board_of(company.id)]


@api.patch(COMPANY, body=CompanyBody, reply=CompanySerializer)
def update_company(call: Call, company_id: uuid.UUID) -> Scope:
    return budgets.update_company_and_budget(actor=call.actor, company_id=company_id, **call.body)
