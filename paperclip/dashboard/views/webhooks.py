import uuid

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from agents.models import MemberRole
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer
from paperclip.notifications.forms import WebhookForm
from paperclip.notifications.models import Delivery
from paperclip.notifications.webhooks.services import webhooks_of

RECENT_DELIVERIES = 20


@company_page(MemberRole.ADMIN)
def webhook_list(viewer: Viewer) -> HttpResponse:
    webhooks = list(webhooks_of(viewer.actor, viewer.company.id))
    deliveries = Delivery.objects.filter(company=viewer.company, channel__in=webhooks).order_by("-id")
    recent = deliveries.select_related("notice", "channel").defer("notice__event")[:RECENT_DELIVERIES]
    return viewer.render("settings/webhooks", webhooks=webhooks, deliveries=recent)


@company_page(MemberRole.ADMIN, is_live=False)
def edit_webhook(viewer: Viewer, webhook_id: uuid.UUID | None = None) -> HttpResponse:
    webhook = get_object_or_404(webhooks_of(viewer.actor, viewer.company.id), id=webhook_id) if webhook_id else None
    form = WebhookForm(viewer, webhook)
    if not form.submit():
        return viewer.render("settings/webhook", form=form, webhook=webhook)
    if webhook is None:
        return viewer.render("settings/webhook_added", webhook=form.row, shown_once=form.row.secret)
    messages.success(viewer.request, f"Saved “{form.row}”.")
    return redirect("webhooks", prefix=viewer.company.task_prefix)
