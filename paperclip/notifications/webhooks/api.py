import uuid

from django.db.models import QuerySet
from rest_framework import serializers

from agents.api.routing import COMPANY, Call, api
from paperclip.lib.rest.serializers import ApiModelSerializer, Ok
from paperclip.notifications.api import ChannelSerializer, DeliveryFilter, DeliverySerializer
from paperclip.notifications.models import URL_LIMIT, Delivery, Webhook
from paperclip.notifications.webhooks import services
from tasks.events import EVENT_TYPES

WEBHOOKS, WEBHOOK = f"{COMPANY}/webhooks", "webhooks/<uuid:webhook_id>"


class WebhookBody(ApiModelSerializer):
    url = serializers.CharField(max_length=URL_LIMIT, help_text="Only its host is shown again.")
    events = serializers.ListField(
        child=serializers.ChoiceField(list(EVENT_TYPES)), required=False, max_length=100, help_text="All, by default."
    )

    class Meta:
        model = Webhook
        fields = ["name", "url", "events", "enabled"]
        extra_kwargs = {"name": {"required": False}}


class WebhookSerializer(ChannelSerializer):
    url = serializers.CharField(source="masked_url", help_text="Only the scheme and host.")

    class Meta:
        model = Webhook
        fields = [*(name for name in ChannelSerializer.Meta.fields if name != "service"), "events"]


class WebhookWithSecret(WebhookSerializer):
    secret = serializers.CharField(help_text="Shown once.")

    class Meta:
        model = Webhook
        fields = [*WebhookSerializer.Meta.fields, "secret"]


class EventDelivery(DeliverySerializer):
    event = serializers.JSONField(source="notice.event")

    class Meta:
        model = Delivery
        fields = [*DeliverySerializer.Meta.fields, "event"]


@api.get(WEBHOOKS, reply=WebhookSerializer, page=500)
def list_webhooks(call: Call, company_id: uuid.UUID) -> QuerySet[Webhook]:
    return services.webhooks_of(call.actor, company_id)


@api.post(WEBHOOKS, body=WebhookBody, reply=WebhookWithSecret, status=201, repeatable=False)
def create_webhook(call: Call, company_id: uuid.UUID) -> Webhook:
    return services.create_webhook(actor=call.actor, company_id=company_id, **call.body)


@api.get(WEBHOOK, reply=WebhookSerializer)
def get_webhook(call: Call, webhook_id: uuid.UUID) -> Webhook:
    return services.find_webhook(call.actor, webhook_id)


@api.patch(WEBHOOK, body=WebhookBody, reply=WebhookSerializer)
def update_webhook(call: Call, webhook_id: uuid.UUID) -> Webhook:
    """Turning a webhook off cancels the events that wait for it."""
    return services.update_webhook(actor=call.actor, webhook_id=webhook_id, **call.body)


@api.delete(WEBHOOK, reply=Ok)
def remove_webhook(call: Call, webhook_id: uuid.UUID) -> dict[str, bool]:
    services.remove_webhook(actor=call.actor, webhook_id=webhook_id)
    return {"ok": True}


@api.post(f"{WEBHOOK}/rotate-secret", reply=WebhookWithSecret)
def rotate_webhook_secret(call: Call, webhook_id: uuid.UUID) -> Webhook:
    return services.rotate_secret(actor=call.actor, webhook_id=webhook_id)


@api.post(f"{WEBHOOK}/test", reply=EventDelivery)
def send_test_event(call: Call, webhook_id: uuid.UUID) -> Delivery:
    """Waits for the outcome. A failure is 422 `delivery_failed`, with its cause."""
    return services.send_test(actor=call.actor, webhook_id=webhook_id)


@api.get(f"{WEBHOOK}/deliveries", reply=EventDelivery, page=50, filters=DeliveryFilter)
def list_webhook_deliveries(call: Call, webhook_id: uuid.UUID) -> QuerySet[Delivery]:
    """Newest first."""
    return services.find_webhook(call.actor, webhook_id).deliveries.select_related("notice").order_by("-notice_id")
