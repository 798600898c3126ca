import uuid

import django_filters
from django.db.models import QuerySet

from goals.queries import serving_goal
from paperclip.costs.models import Cost


class CostFilter(django_filters.FilterSet):
    since = django_filters.IsoDateTimeFilter("occurred_at", lookup_expr="gte")
    to = django_filters.IsoDateTimeFilter("occurred_at", lookup_expr="lte")
    agentId = django_filters.UUIDFilter("agent_id")
    goalId = django_filters.UUIDFilter(method="serving", help_text="With its sub-goals.")
    projectId = django_filters.UUIDFilter("project_id")
    issueId = django_filters.UUIDFilter("task_id")
    runId = django_filters.UUIDFilter("run_id")
    billingCode = django_filters.CharFilter("billing_code")

    class Meta:
        model = Cost
        fields: list[str] = []

    def serving(self, costs: QuerySet[Cost], name: str, goal_id: uuid.UUID) -> QuerySet[Cost]:
        return serving_goal(costs, goal_id)


# `from` is a Python keyword, so it cannot be declared in the class.
CostFilter.base_filters["from"] = CostFilter.base_filters.pop("since")
