import uuid

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from agents.models import AgentStatus, MemberRole
from paperclip.dashboard.forms.secrets import SecretForm
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer
from paperclip.secrets.services import names_of_users, secrets_of, users_by_secret


@company_page(MemberRole.ADMIN)
def secret_list(viewer: Viewer) -> HttpResponse:
    company, users = viewer.company, users_by_secret(viewer.company.id)
    return viewer.render(
        "settings/secrets",
        secrets=[(secret, names_of_users(users[secret.id])) for secret in secrets_of(viewer.actor, company.id)],
        http_agents=company.agents.filter(adapter_type="http").exclude(status=AgentStatus.TERMINATED).order_by("name"),
    )


@company_page(MemberRole.ADMIN, is_live=False)
def edit_secret(viewer: Viewer, secret_id: uuid.UUID | None = None) -> HttpResponse:
    secret = get_object_or_404(secrets_of(viewer.actor, viewer.company.id), id=secret_id) if secret_id else None
    form = SecretForm(viewer, secret)
    if form.submit():
        messages.success(viewer.request, f"Saved “{form.row}”.")
        return redirect("secrets", prefix=viewer.company.task_prefix)
    return viewer.render("settings/secret", form=form, secret=secret)
