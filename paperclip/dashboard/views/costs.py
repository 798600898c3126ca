import uuid

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from agents.models import MemberRole
from goals.queries import budget_scope
from paperclip.costs.queries import avoided_launches
from paperclip.dashboard.costs import spend
from paperclip.dashboard.costs.chart import chart_of, totals_by_day
from paperclip.dashboard.costs.filters import SpendFilter
from paperclip.dashboard.costs.tables import REPORTS, Report
from paperclip.dashboard.forms.budgets import BudgetForm
from paperclip.dashboard.pages import company_page, download
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.errors import NotFound


def asked_report(viewer: Viewer) -> Report:
    if report := REPORTS.get(viewer.request.GET.get("by") or "agent"):
        return report
    raise NotFound("report")


@company_page()
def costs(viewer: Viewer) -> HttpResponse:
    filters, report = SpendFilter(viewer, viewer.company.costs.all()), asked_report(viewer)
    days = totals_by_day(filters.rows)
    lines, has_more = report.most_expensive(viewer, filters.rows)
    whole, *others = spend.budgets(viewer)
    return viewer.render(
        "costs/costs",
        filters=filters,
        total=spend.combined(days.values()),
        chart=chart_of(days, filters.span),
        reports=REPORTS.values(),
        report=report,
        lines=lines,
        has_more=has_more,
        budgets=[whole, *(budget for budget in others if budget.is_set)],
        unlimited=[budget for budget in others if not budget.is_set],
        avoided=avoided_launches(viewer.company),
    )


@company_page(is_live=False)
def export(viewer: Viewer) -> HttpResponseBase:
    filters, report = SpendFilter(viewer, viewer.company.costs.all()), asked_report(viewer)
    return download(filters, f"costs-by-{report.key}", report.csv_chunks(viewer, filters.rows))


@company_page(MemberRole.ADMIN, is_live=False)
def edit_budget(viewer: Viewer, scope_id: uuid.UUID) -> HttpResponse:
    scope = budget_scope(viewer.company.id, scope_id)
    form = BudgetForm(viewer, scope)
    if form.submit():
        messages.success(viewer.request, f"Saved the budget of {scope}.")
        return redirect("costs", prefix=viewer.company.task_prefix)
    return viewer.render("costs/edit_budget", form=form, budget=spend.budget_of(viewer, scope))
