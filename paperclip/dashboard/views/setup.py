"""The guided set-up: a company, then the ordinary forms for a goal, a repository, an agent and a task."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from paperclip.dashboard.forms.company import NewCompany
from paperclip.dashboard.pages import server_admin_page
from paperclip.dashboard.viewer import companies_of


@server_admin_page
def new_company(request: HttpRequest) -> HttpResponse:
    form = NewCompany(request)
    if form.submit():
        return redirect(reverse("new-goal", args=[form.company.task_prefix], query={"setup": 1}))
    context = {"form": form, "is_first": not companies_of(form.actor)}
    return render(request, "dashboard/access/new_company.html", context, status=422 if form.errors else 200)
