import uuid

import django_filters
from django.db.models import QuerySet
from rest_framework import serializers

from agents.api.routing import COMPANY, Call, api
from paperclip.lib.rest.lists import OneOf
from paperclip.lib.rest.serializers import ENTITY_FIELDS, ApiModelSerializer, Ok, OptionalText
from paperclip.notifications import services
from paperclip.notifications.models import URL_LIMIT, Channel, Delivery, DeliveryStatus

CHANNELS, CHANNEL = f"{COMPANY}/notification-channels", "notification-channels/<uuid:channel_id>"


class ChannelBody(ApiModelSerializer):
    url = serializers.CharField(max_length=URL_LIMIT, help_text="An Apprise URL. It is never shown again.")

    class Meta:
        model = Channel
        fields = ["name", "url", "enabled"]
        extra_kwargs = {"name": {"required": False}}


class ChannelSerializer(ApiModelSerializer):
    url = serializers.CharField(source="masked_url", help_text="Only the scheme.")
    last_error = OptionalText()

    class Meta:
        model = Channel
        fields = [*ENTITY_FIELDS, "name", "service", "url", "enabled", "last_sent_at", "failing_since", "last_error"]


class DeliverySerializer(ApiModelSerializer):
    kind = serializers.CharField(source="notice.kind")
    title = serializers.CharField(source="notice.title")

    class Meta:
        model = Delivery
        fields = [
            *["id", "company_id", "channel_id", "created_at", "kind", "title"],
            *["status", "attempts", "next_attempt_at", "sent_at", "last_error"],
        ]


class DeliveryFilter(django_filters.FilterSet):
    status = OneOf(choices=DeliveryStatus.choices)
    channelId = django_filters.UUIDFilter("channel_id")

    class Meta:
        model = Delivery
        fields: list[str] = []


@api.get(CHANNELS, reply=ChannelSerializer, page=500)
def list_channels(call: Call, company_id: uuid.UUID) -> QuerySet[Channel]:
    return services.channels_of(call.actor, company_id, Channel)


@api.post(CHANNELS, body=ChannelBody, reply=ChannelSerializer, status=201)
def create_channel(call: Call, company_id: uuid.UUID) -> Channel:
    return services.create_channel(actor=call.actor, company_id=company_id, **call.body)


@api.get(CHANNEL, reply=ChannelSerializer)
def get_channel(call: Call, channel_id: uuid.UUID) -> Channel:
    return services.find_channel(call.actor, channel_id, Channel)


@api.patch(CHANNEL, body=ChannelBody, reply=ChannelSerializer)
def update_channel(call: Call, channel_id: uuid.UUID) -> Channel:
    """Turning a channel off cancels the messages that wait for it."""
    return services.update_channel(actor=call.actor, channel_id=channel_id, **call.body)


@api.delete(CHANNEL, reply=Ok)
def remove_channel(call: Call, channel_id: uuid.UUID) -> dict[str, bool]:
    services.remove_channel(actor=call.actor, channel_id=channel_id)
    return {"ok": True}


@api.post(f"{CHANNEL}/test", reply=DeliverySerializer)
def send_test_notification(call: Call, channel_id: uuid.UUID) -> Delivery:
    """Waits for the outcome. A failure is 422 `delivery_failed`, with its cause."""
    return services.send_test(actor=call.actor, channel_id=channel_id)


@api.get(f"{COMPANY}/notification-deliveries", reply=DeliverySerializer, page=100, filters=DeliveryFilter)
def list_deliveries(call: Call, company_id: uuid.UUID) -> QuerySet[Delivery]:
    """Newest first."""
    services.channels_of(call.actor, company_id, Channel)
    return Delivery.objects.filter(company_id=company_id).select_related("notice").order_by("-id")


@api.post("notification-deliveries/<uuid:delivery_id>/retry", reply=DeliverySerializer)
def retry_delivery(call: Call, delivery_id: uuid.UUID) -> Delivery:
    return services.retry_delivery(actor=call.actor, delivery_id=delivery_id)
