import uuid

from django.db.models import QuerySet
from django.http import HttpRequest

from agents.actor import actor_of
from agents.admin.filters import agent_options, as_options, in_visible_companies
from goals.models import Goal, Project
from goals.queries import serving_goal
from paperclip.lib.admin.filters import Filter, Options, filter_by
from tasks.models import OPEN, WITH_BOARD, Delivery, Priority, Status, Task
from tasks.models.task import with_priority


class StatusFilter(Filter):
    title = parameter_name = column = "status"

    def options(self, request: HttpRequest) -> Options:
        return [("open", "Open"), ("board", "Needs the Board"), *Status.choices]

    def narrow(self, rows: QuerySet[Task], value: str) -> QuerySet[Task]:
        if value == "board":
            return rows.filter(WITH_BOARD)
        return rows.filter(status__in=OPEN if value == "open" else [value])


class PriorityFilter(Filter):
    title = parameter_name = "priority"

    def options(self, request: HttpRequest) -> Options:
        return list(Priority.choices)

    def narrow(self, rows: QuerySet[Task], value: str) -> QuerySet[Task]:
        return rows.filter(with_priority(value))


class AgentFilter(Filter):
    title = parameter_name = "agent"

    def options(self, request: HttpRequest) -> Options:
        return [*agent_options(request), ("people", "A person"), ("none", "Nobody")]

    def narrow(self, rows: QuerySet[Task], value: str) -> QuerySet[Task]:
        if value in ("people", "none"):
            return rows.filter(assignee_agent=None, assignee_user__isnull=value == "none")
        return rows.filter(assignee_agent_id=uuid.UUID(value))


class GoalFilter(Filter):
    title = parameter_name = "goal"

    def options(self, request: HttpRequest) -> Options:
        goals = in_visible_companies(request, Goal.objects.only("title", "ancestor_ids", "company__task_prefix"))
        in_tree_order = sorted(goals, key=lambda goal: goal.path)
        indented = as_options(in_tree_order, lambda goal: "\N{EN SPACE}" * len(goal.ancestor_ids) + goal.title)
        return [*indented, ("none", "No goal")]

    def narrow(self, rows: QuerySet[Task], value: str) -> QuerySet[Task]:
        return rows.filter(goal=None) if value == "none" else serving_goal(rows, uuid.UUID(value))


def project_options(request: HttpRequest) -> Options:
    projects = in_visible_companies(request, Project.objects.only("name", "company__task_prefix").order_by("name"))
    return [*as_options(projects), ("none", "No project")]


BY_PROJECT = filter_by("project", project_options)


def sees_repository(request: HttpRequest) -> bool:
    if "sees_repository" not in vars(request):
        projects = actor_of(request).scope(Project.objects.exclude(workspace_path="", repo_url=""))
        vars(request)["sees_repository"] = projects.exists()
    return bool(vars(request)["sees_repository"])


def delivery_options(request: HttpRequest) -> Options:
    return list(Delivery.choices) if "delivery" in request.GET or sees_repository(request) else []


BY_DELIVERY = filter_by("delivery", delivery_options)
