from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpResponse
from django.shortcuts import redirect

from agents.models import MemberRole
from paperclip.dashboard.forms.company import CompanySettings, Profile, in_plain_words
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer
from paperclip.dashboard.views.access import CAME_BY_LINK
from paperclip.lib.forms import options_html


@company_page(MemberRole.ADMIN, is_live=False)
def company_settings(viewer: Viewer) -> HttpResponse:
    form = CompanySettings(viewer, viewer.company)
    if form.submit():
        messages.success(viewer.request, "Saved the settings.")
        return redirect(viewer.request.path)
    return viewer.render("settings/company", form=form)


@company_page(MemberRole.ADMIN)
def members(viewer: Viewer) -> HttpResponse:
    rows = viewer.company.members.filter(user__is_superuser=False).select_related("user").order_by("created_at")
    return viewer.render(
        "settings/members",
        owners=[user for user in viewer.people.values() if user.is_superuser],
        members=rows.prefetch_related("user__memberships"),
        roles=options_html(list(MemberRole.choices), viewer.request.POST.get("member_role", MemberRole.MEMBER)),
    )


@company_page()
def tokens(viewer: Viewer) -> HttpResponse:
    return viewer.render(
        "settings/tokens", tokens=viewer.user.board_tokens.filter(revoked_at=None).order_by("created_at")
    )


@company_page(is_live=False)
def account(viewer: Viewer) -> HttpResponse:
    """Someone who came by a sign-in link needs no old password: that is how a forgotten one is replaced."""
    request, user = viewer.request, viewer.user
    posted: dict[str | None, Any] = {request.POST.get("save"): request.POST}
    knows_old = user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    kind = PasswordChangeForm if knows_old else SetPasswordForm
    password = in_plain_words(kind(user, posted.get("password"), label_suffix=""))
    profile = Profile(posted.get("name"), instance=user, label_suffix="")
    if password.is_valid():
        update_session_auth_hash(request, password.save())
        request.session.pop(CAME_BY_LINK, None)
        messages.success(request, f"Saved your password. Sign in with it as “{user.username}”.")
    elif profile.is_valid():
        profile.save()
        messages.success(request, "Saved your name.")
    else:
        return viewer.render("settings/account", profile=profile, form=password)
    return redirect(request.path)
