from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpResponse
from django.shortcuts import redirect

from paperclip.dashboard.forms.company import CompanySettings, Profile
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer
from paperclip.dashboard.views.access import CAME_BY_LINK


@company_page(is_live=False)
def company_settings(viewer: Viewer) -> HttpResponse:
    form = CompanySettings(viewer, viewer.company)
    if form.submit():
        messages.success(viewer.request, "Saved the settings.")
        return redirect(viewer.request.path)
    return viewer.render("settings/company", form=form)


@company_page()
def members(viewer: Viewer) -> HttpResponse:
    return viewer.render("settings/members")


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
    password = (PasswordChangeForm if knows_old else SetPasswordForm)(user, posted.get("password"), label_suffix="")
    password.fields["new_password1"].help_text = "At least 8 characters, and not a common one."
    password.fields["new_password2"].label, password.fields["new_password2"].help_text = "The same again", ""
    for field in password.fields.values():
        field.widget.attrs.pop("autofocus", None)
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
