"""The guided set-up: a company, then the ordinary forms for a goal, an agent and a task."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from agents.actor import Actor
from paperclip.dashboard.forms.company import NewCompany
from paperclip.dashboard.viewer import companies_of, signed_in_user


@login_required
def new_company(request: HttpRequest) -> HttpResponse:
    actor = Actor(user=signed_in_user(request))
    form = NewCompany(actor, request.POST if request.method == "POST" else None)
    if form.submit():
        return redirect(reverse("new-goal", args=[form.company.task_prefix], query={"setup": 1}))
    context = {"form": form, "is_first": not companies_of(actor)}
    return render(request, "dashboard/access/new_company.html", context, status=422 if form.errors else 200)
