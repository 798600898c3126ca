"""Signing in, and finding a person's first page."""

from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from agents.actor import actor_of
from agents.models import CompanyStatus
from agents.services.credentials import find_sign_in_link, redeem_sign_in_link
from paperclip.dashboard.forms.company import in_plain_words
from paperclip.dashboard.models import Visit
from paperclip.dashboard.sign_in import LimitedSignIn
from paperclip.dashboard.viewer import companies_of

CAME_BY_LINK = "came_by_link"


@never_cache
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    """Only a POST uses up the link, because chat apps and mail scanners open every address that they see.

    An owner can always get another link on the server. Anyone else sets a password, so that they can come back.
    """
    link, posted = find_sign_in_link(token), request.POST if request.method == "POST" else None
    form = None
    if link and link.works and not link.user.is_superuser:
        form = in_plain_words(SetPasswordForm(link.user, posted, label_suffix=""))
    if link and link.works and (posted is None or (form and not form.is_valid())):
        return render(request, "dashboard/access/link.html", {"form": form}, status=200 if posted is None else 422)
    if posted is not None and (user := redeem_sign_in_link(token)):
        login(request, form.save() if form else user)
        request.session[CAME_BY_LINK] = form is None
    elif link and posted and (user := repeated_sign_in(request, link.user)):
        login(request, user)
    elif not request.user.is_authenticated:
        return render(request, "dashboard/access/link.html", {"is_spent": True}, status=410)
    return redirect("home")


def repeated_sign_in(request: HttpRequest, user: User) -> User | None:
    """A browser drops the first reply of a double click, so the password that has just been set signs in."""
    form = LimitedSignIn(request, {"username": user.username, "password": request.POST.get("new_password1", "")})
    return form.get_user() if form.is_valid() else None


@login_required
def home(request: HttpRequest) -> HttpResponse:
    """Redirect to the company that the person visited last, or to set-up if they have none."""
    actor = actor_of(request)
    user, companies = actor.user, companies_of(actor)
    if not companies:
        return redirect("new-company")
    seen = {visit.company_id: visit.seen_at.timestamp() for visit in Visit.objects.filter(user=user)}
    return redirect(max(companies, key=lambda one: (one.status != CompanyStatus.ARCHIVED, seen.get(one.id, 0))))
