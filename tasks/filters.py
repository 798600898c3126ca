"""Task filters, under the names that the API gives them."""

import uuid

import django_filters
from django.db.models import Q, QuerySet

from agents.models import Activity
from goals.queries import serving_goal
from paperclip.lib.rest.lists import IdOrNull, OneOf, rows_wanted
from tasks.models import Party, Priority, Status, Task
from tasks.models.task import with_priority
from tasks.queries.search import first_matches

PAGE = 500


class GoalOrNull(IdOrNull):
    def filter(self, qs: QuerySet[Task], value: uuid.UUID | str | None) -> QuerySet[Task]:
        return serving_goal(qs, value) if isinstance(value, uuid.UUID) else super().filter(qs, value)


class Priorities(OneOf):
    def filter(self, qs: QuerySet[Task], value: list[str]) -> QuerySet[Task]:
        return qs.filter(with_priority(*value)) if value else qs


class TaskFilter(django_filters.FilterSet):
    status = OneOf(choices=Status.choices)
    priority = Priorities(choices=Priority.choices)
    waitingOn = OneOf("waiting_on", choices=Party.choices)
    waitingOnAgentId = django_filters.UUIDFilter("waiting_agent_id")
    assigneeAgentId = IdOrNull("assignee_agent_id")
    assigneeUserId = django_filters.NumberFilter("assignee_user_id", decimal_places=0, min_value=0, max_value=10**9)
    touchedByUserId = django_filters.NumberFilter(method="touched_by", decimal_places=0, min_value=0, max_value=10**9)
    participantAgentId = django_filters.UUIDFilter(method="involving")
    goalId = GoalOrNull("goal_id", help_text="With its sub-goals.")
    projectId = IdOrNull("project_id")
    parentId = IdOrNull("parent_id")
    descendantOf = django_filters.UUIDFilter(method="below")
    labelId = django_filters.UUIDFilter(method="labelled")
    originId = django_filters.UUIDFilter("origin_id")
    originKind = django_filters.ChoiceFilter(
        method="made_by", choices=[(k, k) for k in ("manual", "routine_execution")]
    )
    includeRoutineExecutions = django_filters.BooleanFilter(method="with_routines", help_text="True by default.")
    billingCode = django_filters.CharFilter("billing_code")
    updatedSince = django_filters.IsoDateTimeFilter("updated_at", lookup_expr="gte")
    sortField = django_filters.ChoiceFilter(method="sort", choices=[("updated", "updated")])
    sortDir = django_filters.ChoiceFilter(method="sort", choices=[("asc", "asc"), ("desc", "desc")])
    # This filter is last, because it needs the other filters and the final order to be applied first.
    q = django_filters.CharFilter(method="search", max_length=500, help_text="Words in the brief or in a comment.")

    class Meta:
        model = Task
        fields: list[str] = []

    def involving(self, tasks: QuerySet[Task], name: str, agent_id: uuid.UUID) -> QuerySet[Task]:
        listed = Q(past_assignee_ids__contains=[agent_id]) | Q(participant_ids__contains=[agent_id])
        return tasks.filter(listed | Q(created_by_agent_id=agent_id))

    def touched_by(self, tasks: QuerySet[Task], name: str, user_id: int) -> QuerySet[Task]:
        acted_on = Activity.objects.filter(user_id=user_id).values("entity_id")
        return tasks.filter(id__in=acted_on.union(Task.objects.filter(assignee_user_id=user_id).values("id"), all=True))

    def below(self, tasks: QuerySet[Task], name: str, task_id: uuid.UUID) -> QuerySet[Task]:
        return tasks.filter(parent__isnull=False, ancestor_ids__contains=[task_id])

    def labelled(self, tasks: QuerySet[Task], name: str, label_id: uuid.UUID) -> QuerySet[Task]:
        return tasks.filter(label_ids__contains=[label_id])

    def made_by(self, tasks: QuerySet[Task], name: str, kind: str) -> QuerySet[Task]:
        return tasks.filter(origin_id__isnull=kind == "manual")

    def with_routines(self, tasks: QuerySet[Task], name: str, wanted: bool) -> QuerySet[Task]:
        return tasks if wanted else tasks.filter(origin_id=None)

    def search(self, tasks: QuerySet[Task], name: str, text: str) -> QuerySet[Task]:
        assert self.request is not None
        return first_matches(tasks, text, rows_wanted(self.request, PAGE))

    def sort(self, tasks: QuerySet[Task], name: str, value: str) -> QuerySet[Task]:
        return tasks.order_by("updated_at" if value == "asc" else "-updated_at", "id")
