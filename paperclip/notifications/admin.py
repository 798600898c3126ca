import json
from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.html import format_html

from agents.admin.actions import Confirmation, RowAction
from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY, as_options, in_visible_companies
from agents.admin.forms import ServiceForm
from paperclip.lib.admin.cells import NOTHING, badge, list_url, time_column, when
from paperclip.lib.admin.filters import Options, filter_by
from paperclip.lib.admin.paginators import LogPaginator
from paperclip.lib.text import excerpt
from paperclip.notifications import services
from paperclip.notifications.models import URL_LIMIT, Channel, Delivery, DeliveryStatus, Webhook
from paperclip.notifications.webhooks import services as webhooks
from paperclip.notifications.webhooks.forms import address_field, events_field


class ChannelForm(ServiceForm):
    create_service = services.create_channel
    update_service: ClassVar[Callable[..., Any]] = services.update_channel
    COLUMNS = {"address": ("url",)}

    # A password input is used, so that a form with errors does not send the URL back to the browser.
    address = forms.CharField(
        label="Apprise URL",
        max_length=URL_LIMIT,
        widget=forms.PasswordInput({"class": "vTextField", "autocomplete": "new-password"}),
        help_text="Such as slack://TokenA/TokenB/TokenC, tgram://BotToken/ChatID or mailtos://user:password@example.com."
        " It is never shown again.",
    )

    def prepare(self) -> None:
        if not self.adding:
            self.fields["address"].required = False
            self.fields["address"].help_text = f"Leave this empty to keep {self.instance.masked_url}"

    def describe_stored(self, name: str) -> str:
        return "another URL" if name == "address" else super().describe_stored(name)

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        return {"url" if name == "address" else name: value for name, value in super().arguments(values).items()}

    def update(self, fields: dict[str, Any], expected: dict[str, Any]) -> Channel:
        """Skip the company's lock, because checking a URL is slow and no agent edits channels."""
        return services.update_channel(actor=self.actor, channel_id=self.instance.id, **fields)


def channel_actions(*, test: Callable[..., object], remove: Callable[..., object]) -> list[RowAction]:
    return [
        RowAction("test", "Send a test", "test sent", test),
        RowAction(
            "remove",
            "Remove",
            "removed",
            remove,
            form=Confirmation,
            explanation="The URL is erased, and waiting messages are cancelled. The delivery log stays.",
            on_page=False,
            is_drastic=True,
        ),
    ]


@admin.register(Channel)
class ChannelAdmin(BoardAdmin):
    summary = "Where the Board is told: email, Slack, Telegram and more."
    form: type[ChannelForm] = ChannelForm
    row_actions = channel_actions(
        test=lambda actor, row: services.send_test(actor=actor, channel_id=row.id),
        remove=lambda actor, row: services.remove_channel(actor=actor, channel_id=row.id),
    )
    ordering = ["name"]
    list_display = ["name", "service", "state", "last_sent", "problem", "company"]
    list_select_related = ["company"]
    list_filter = [BY_COMPANY]
    fields = ["company", "name", "address", "enabled", "service", "state", "last_sent", "last_error"]
    readonly_fields = ["service", "state", "last_sent", "last_error"]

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
    row_actions = [
        RowAction(
            "retry",
            "Retry",
            "queued",
            lambda actor, row: services.retry_delivery(actor=actor, delivery_id=row.id),
            applies=lambda row: row.status != DeliveryStatus.SENT,
        )
    ]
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


class WebhookForm(ChannelForm):
    create_service = webhooks.create_webhook
    update_service = webhooks.update_webhook

    address = address_field(None)
    events = events_field()

    def prepare(self) -> None:
        self.fields["address"] = address_field(None if self.adding else self.instance)
        self.initial["events"] = self.instance.events or self.fields["events"].initial

    def update(self, fields: dict[str, Any], expected: dict[str, Any]) -> Channel:
        return webhooks.update_webhook(actor=self.actor, webhook_id=self.instance.id, **fields)


@admin.register(Webhook)
class WebhookAdmin(ChannelAdmin):
    summary = "Your own services, which are sent a signed event when a task changes."
    form = WebhookForm
    row_actions = channel_actions(
        test=lambda actor, row: webhooks.send_test(actor=actor, webhook_id=row.id),
        remove=lambda actor, row: webhooks.remove_webhook(actor=actor, webhook_id=row.id),
    )
    fields = ["company", "name", "address", "events", "enabled", "state", "last_sent", "last_error"]

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        """Show the secret on a page, because Django's messages are stored in a cookie."""
        context = {"title": f"Signing secret of {obj}", "webhook": obj, "back": list_url("notifications_webhook")}
        return TemplateResponse(request, "admin/new_webhook.html", self.admin_site.each_context(request) | context)
