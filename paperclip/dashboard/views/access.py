"""Signing in, and finding a person's first page."""

from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from agents.actor import Actor
from agents.models import CompanyStatus
from agents.services.credentials import redeem_sign_in_link
from paperclip.dashboard.models import Visit
from paperclip.dashboard.viewer import companies_of, signed_in_user

CAME_BY_LINK = "came_by_link"


@never_cache
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    """Only a POST uses up the link, because chat apps and mail scanners open every address that they see."""
    if request.method != "POST":
        return render(request, "dashboard/access/link.html")
    if user := redeem_sign_in_link(token):
        login(request, user)
        request.session[CAME_BY_LINK] = True
    elif not request.user.is_authenticated:
        return render(request, "dashboard/access/link.html", {"is_spent": True}, status=410)
    return redirect("home")


@login_required
def home(request: HttpRequest) -> HttpResponse:
    """Redirect to the company that the person visited last.

    Go to set-up only if the database has no company for them.
    """
    user = signed_in_user(request)
    companies = companies_of(Actor(user=user))
    if not companies:
        return redirect("new-company")
    seen = {visit.company_id: visit.seen_at.timestamp() for visit in Visit.objects.filter(user=user)}
    return redirect(max(companies, key=lambda one: (one.status != CompanyStatus.ARCHIVED, seen.get(one.id, 0))))
