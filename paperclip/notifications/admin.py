import json
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY, as_options, in_visible_companies
from paperclip.lib.admin.cells import NOTHING, badge, list_url, time_column, when
from paperclip.lib.admin.filters import Options, filter_by
from paperclip.lib.admin.paginators import LogPaginator
from paperclip.lib.text import excerpt
from paperclip.notifications.actions import RemoveChannel, RemoveWebhook, RetryDelivery, TestChannel, TestWebhook
from paperclip.notifications.forms import ChannelForm
from paperclip.notifications.models import Channel, Delivery, DeliveryStatus, Webhook


@admin.register(Channel)
class ChannelAdmin(BoardAdmin):
    summary = "Where the Board is told: email, Slack, Telegram and more."
    add_with: Any = ChannelForm
    edit_with: Any = ChannelForm
    buttons = [TestChannel, RemoveChannel]
    ordering = ["name"]
    list_display = ["name", "service", "state", "last_sent", "problem", "company"]
    list_select_related = ["company"]
    list_filter = [BY_COMPANY]
    fields = ["service", "state", "last_sent", "last_error"]

    last_sent = time_column("last_sent_at", "last sent")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Channel]:
        return super().get_queryset(request).filter(self.model.in_use())

    @admin.display(description="status")
    def state(self, row: Channel) -> str:
        if not row.enabled:
            return badge("cancelled", "Off")
        if row.failures:
            return badge("failed", "Failing")
        return badge("active", "Working") if row.last_sent_at else badge("todo", "Untested")

    @admin.display(empty_value="")
    def problem(self, channel: Channel) -> str:
        return excerpt(channel.last_error, 200)

    def links(self, row: Channel) -> dict[str, str]:
        return super().links(row) | {"Deliveries": list_url("notifications_delivery", channel=row.id)}


def channel_options(request: HttpRequest) -> Options:
    return as_options(in_visible_companies(request, Channel.objects.filter(removed_at=None).order_by("name")))


@admin.register(Delivery)
class DeliveryAdmin(BoardAdmin):
    summary = "Each message, and whether it arrived."
    buttons = [RetryDelivery]
    paginator = LogPaginator
    ordering = ["-id"]
    sortable_by = ()
    list_display = ["message", "channel", "state", "attempts", "created", "next_attempt", "problem"]
    list_select_related = ["notice", "channel"]
    list_filter = [BY_COMPANY, filter_by("status", DeliveryStatus.choices), filter_by("channel", channel_options)]
    fields = ["message", "text", "sent_to", "state", "attempts", "created", "sent", "next_attempt", "last_error"]

    sent = time_column("sent_at", "sent")

    def message(self, delivery: Delivery) -> str:
        return excerpt(delivery.notice.title, 100)

    def text(self, delivery: Delivery) -> str:
        notice = delivery.notice
        text = json.dumps(notice.event, indent=2, ensure_ascii=False) if notice.event else notice.body
        return format_html('<div class="prose">{}</div>', text)

    @admin.display(description="channel")
    def sent_to(self, delivery: Delivery) -> str:
        return delivery.channel.name

    def next_attempt(self, delivery: Delivery) -> str:
        due = delivery.next_attempt_at
        return when(max(due, delivery.channel.resting_until or due)) if due else NOTHING

    @admin.display(empty_value="")
    def problem(self, delivery: Delivery) -> str:
        return excerpt(delivery.last_error, 200)

    def links(self, row: Delivery) -> dict[str, str]:
        return {"Open in dashboard": row.notice.path}


@admin.register(Webhook)
class WebhookAdmin(ChannelAdmin):
    summary = "Your own services, which are sent a signed event when a task changes."
    add_with = edit_with = "webhook"
    buttons = [TestWebhook, RemoveWebhook]
