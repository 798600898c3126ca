"""The endpoints of goals. They are not in the goals app, because moving a goal and reporting progress touch tasks."""

import uuid
from typing import Any

from django.db.models import QuerySet

from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from goals import services
from goals.filters import GoalFilter
from goals.models import Goal
from goals.queries import serving_goal, with_sub_goals
from goals.serializers import GoalBody, GoalSerializer
from paperclip.lib.rest.serializers import render
from tasks.models import Status, Task
from tasks.permissions import visible_to
from tasks.queries import goal_progress
from tasks.queries.goal_progress import Progress
from tasks.serializers.goals import GoalProgress, GoalReport
from tasks.services import goal_moves

MAX_BLOCKERS = 100


@api.get(f"{COMPANY}/goals", reply=GoalSerializer, page=500, filters=GoalFilter)
def list_goals(call: Call, company_id: uuid.UUID) -> QuerySet[Goal]:
    return call.actor.get(Company, company_id).goals.order_by("id")


@api.post(f"{COMPANY}/goals", body=GoalBody, reply=GoalSerializer, status=201)
def create_goal(call: Call, company_id: uuid.UUID) -> Goal:
    return services.create_goal(actor=call.actor, company_id=company_id, **call.body)


@api.get("goals/<uuid:goal_id>", reply=GoalSerializer)
def get_goal(call: Call, goal_id: uuid.UUID) -> Goal:
    return call.actor.get(Goal, goal_id)


@api.patch("goals/<uuid:goal_id>", body=GoalBody, reply=GoalSerializer)
def update_goal(call: Call, goal_id: uuid.UUID) -> Goal:
    return goal_moves.update_and_move_goal(actor=call.actor, goal_id=goal_id, **call.body)


@api.get(f"{COMPANY}/goals/progress", reply=GoalProgress, many=True)
def list_goal_progress(call: Call, company_id: uuid.UUID) -> list[Progress]:
    """Every goal in tree order, each counting the tasks of its sub-goals too."""
    return goal_progress.progress_of(call.actor.get(Company, company_id).goals.all())


@api.get("goals/<uuid:goal_id>/progress", reply=GoalReport)
def get_goal_progress(call: Call, goal_id: uuid.UUID) -> dict[str, Any]:
    """The goal's progress, its sub-goals, and its blocked tasks, longest blocked first."""
    goal = call.actor.get(Goal, goal_id)
    progress, *below = goal_progress.progress_of(with_sub_goals(goal.id))
    blocked = visible_to(call.actor, serving_goal(Task.objects.filter(status=Status.BLOCKED), goal.id))
    blockers = blocked.defer("description").order_by("blocked_at")[:MAX_BLOCKERS]
    return render(GoalReport, progress, sub_goals=below, blockers=blockers)
