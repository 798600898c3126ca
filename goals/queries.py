import uuid
from datetime import date
from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from agents.models import Agent, Company
from agents.models.budget import exhausted
from goals.models import Goal, GoalLevel, GoalStatus, Project
from paperclip.lib.db.compiled import by_id
from paperclip.lib.errors import NotFound

M = TypeVar("M", bound=Model)
Scope = Agent | Project | Company


def with_sub_goals(goal_id: uuid.UUID) -> QuerySet[Goal]:
    return Goal.objects.filter(Q(id=goal_id) | Q(ancestor_ids__contains=[goal_id]))


def serving_goal(rows: QuerySet[M], goal_id: uuid.UUID) -> QuerySet[M]:
    """Keep the tasks or costs that belong to the goal or to its sub-goals."""
    return rows.filter(goal_id__in=list(with_sub_goals(goal_id).values_list("id", flat=True)))


def default_goal_id(company_id: uuid.UUID, project: Project | None) -> uuid.UUID | None:
    """Return the project's first goal, or else the company's active top goal if it has exactly one."""
    if project and project.goal_ids:
        return project.goal_ids[0]
    roots = Goal.objects.filter(company_id=company_id, level=GoalLevel.COMPANY, status=GoalStatus.ACTIVE, parent=None)
    found = list(roots.values_list("id", flat=True)[:2])
    return found[0] if len(found) == 1 else None


def budget_scope(company_id: uuid.UUID, scope_id: uuid.UUID, scope_type: str = "") -> Scope:
    for scope in (by_id(Company, scope_id), by_id(Agent, scope_id), by_id(Project, scope_id)):
        if scope and scope.company_id == company_id and scope_type in ("", scope._meta.model_name):
            return scope
    raise NotFound(scope_type or "company, agent or project")


def exhausted_projects(company_id: uuid.UUID, month: date) -> QuerySet[Project]:
    """Return the projects that have used up that month's budget."""
    return Project.objects.filter(exhausted(month), company_id=company_id)
