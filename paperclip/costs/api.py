import uuid
from typing import Any

from django.db.models import QuerySet

from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from paperclip.costs import queries, serializers
from paperclip.costs.filters import CostFilter
from paperclip.costs.models import Cost
from paperclip.lib.money import cents
from paperclip.lib.rest.lists import apply_filters, rows_wanted
from paperclip.lib.rest.serializers import render

PAGE = 500


def filtered(call: Call, costs: QuerySet[Cost]) -> QuerySet[Cost]:
    return apply_filters(CostFilter, call.request.query_params, costs, call.request)


def costs_of(call: Call, company_id: uuid.UUID) -> QuerySet[Cost]:
    return queries.visible_costs(call.actor, call.actor.get(Company, company_id).id)


@api.get(f"{COMPANY}/costs/summary", reply=serializers.CostSummary, filters=CostFilter)
def get_cost_summary(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    """All time, unless `from` and `to` say otherwise. An agent sees what it and its reports spent."""
    company = call.actor.get(Company, company_id)
    total = queries.total(filtered(call, costs_of(call, company_id)))
    return render(serializers.TotalSerializer, total) | {
        "companyId": company.id,
        "spendCents": total.cents,
        "budgetCents": cents(company.budget_monthly_micros),
        "utilizationPercent": company.percent_used(),
        "avoidedLaunches": queries.avoided_launches(company),
    }


def declare_report(name: str, columns: dict[str, str]) -> None:
    def report(call: Call, company_id: uuid.UUID) -> QuerySet[Cost]:
        return costs_of(call, company_id)

    def group(call: Call, costs: QuerySet[Cost]) -> QuerySet[Cost, Any]:
        if "task_id" in columns.values():
            costs = queries.of_most_expensive_tasks(costs, rows_wanted(call.request, PAGE))
        return queries.grouped(costs, list(columns.values()))

    report.__name__ = f"list_costs_by_{name.replace('-', '_')}"
    report.__doc__ = f"The most expensive come first. Each row also has {', '.join(columns)}."
    path = f"{COMPANY}/costs/by-{name}"
    api.get(path, reply=serializers.CostRow, page=PAGE, filters=CostFilter, after_filters=group)(report)


for grouping in queries.GROUPINGS.items():
    declare_report(*grouping)
