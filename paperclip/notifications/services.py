"""What the Board can do with channels and deliveries."""

import uuid
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from agents.actor import Actor, service
from agents.models import Company, Notice
from agents.services.activity import record, save_and_record
from paperclip.lib.errors import Conflict, Invalid, NotFound
from paperclip.notifications import outbox, transport
from paperclip.notifications.models import Channel, Delivery, DeliveryStatus, Webhook
from tasks.events import envelope

MANAGE = "manage notifications and webhooks"
C = TypeVar("C", bound=Channel)


def channels_of(actor: Actor, company_id: uuid.UUID, model: type[C]) -> QuerySet[C]:
    """`model`, here and below, is `Channel` or `Webhook`."""
    company = actor.get(Company, company_id)
    actor.require_admin(company_id, MANAGE)
    return QuerySet(model).filter(model.in_use(), company=company).order_by("id")


def find_channel(actor: Actor, channel_id: uuid.UUID, model: type[C], *, lock: bool = False) -> C:
    channel = actor.lock(model, channel_id) if lock else actor.get(model, channel_id)
    actor.require_admin(channel.company_id, MANAGE)
    if channel.removed_at or channel.is_webhook != (model is Webhook):
        raise NotFound(str(model._meta.verbose_name))
    return channel


@sensitive_variables()
def create_channel(*, actor: Actor, company_id: uuid.UUID, url: str, name: str = "", enabled: bool = True) -> Channel:
    channels_of(actor, company_id, Channel)
    label = transport.service_of(url)
    channel = Channel(company_id=company_id, url=url, service=label, name=name or label, enabled=enabled)
    return store_channel(actor=actor, channel=channel)


@service
def store_channel(*, actor: Actor, channel: Channel) -> Channel:
    channel.save()
    record(actor, "channel.created", channel)
    return channel


@sensitive_variables()
def update_channel(*, actor: Actor, channel_id: uuid.UUID, **fields: Any) -> Channel:
    """`fields` are name, url and enabled. Sending the masked URL back keeps the stored one."""
    masked_url = find_channel(actor, channel_id, Channel).masked_url
    if (url := fields.pop("url", masked_url)) != masked_url:
        fields |= {"url": url, "service": transport.service_of(url), **outbox.HEALTHY}
    return change_channel(actor=actor, channel_id=channel_id, model=Channel, **fields)


@service
def change_channel(*, actor: Actor, channel_id: uuid.UUID, model: type[C], **fields: Any) -> C:
    channel = find_channel(actor, channel_id, model, lock=True)
    channel.set(**fields)
    channel.name = channel.name or channel.service
    if not channel.enabled:
        cancel_pending_deliveries(channel)
    elif "url" in fields:
        make_pending_deliveries_due(channel)
    action = f"{model._meta.model_name}.updated"
    save_and_record(actor, action, channel, ["name", "enabled", "events"], hidden=["url", "secret"])
    return channel


@service
def remove_channel(*, actor: Actor, channel_id: uuid.UUID, model: type[Channel] = Channel) -> None:
    """Remove a channel, and erase its URL and secret. Its delivery log is kept."""
    channel = find_channel(actor, channel_id, model, lock=True)
    channel.set(url="", secret="", enabled=False, removed_at=timezone.now())
    channel.save_changes()
    cancel_pending_deliveries(channel)
    record(actor, f"{model._meta.model_name}.removed", channel)


def cancel_pending_deliveries(channel: Channel) -> None:
    channel.deliveries.filter(next_attempt_at__isnull=False).update(
        status=DeliveryStatus.CANCELLED, next_attempt_at=None
    )


def make_pending_deliveries_due(channel: Channel) -> None:
    now = timezone.now()
    channel.deliveries.filter(next_attempt_at__gt=now).update(next_attempt_at=now)


def send_test(*, actor: Actor, channel_id: uuid.UUID, model: type[Channel] = Channel) -> Delivery:
    """Send a test message at once, with no retry. The delivery log records it whether it succeeds or fails."""
    channel = find_channel(actor, channel_id, model)
    notice = Notice(
        company_id=channel.company_id,
        kind="test",
        title="Test from Paperclip",
        body=f"{actor.name} sent this to check the channel “{channel}” of {channel.company}.",
        path=channel.company.get_absolute_url(),
        event=envelope("test", channel.company_id, actor) if channel.is_webhook else None,
        dispatched_at=timezone.now(),
    )
    delivery = Delivery(company_id=channel.company_id, channel=channel, notice=notice, attempts=1, next_attempt_at=None)
    delivery.last_error = outbox.attempt(delivery, transport.send)
    log_test(actor=actor, delivery=delivery)
    if delivery.last_error:
        raise Invalid("delivery_failed", f"The test did not reach {channel}. {delivery.last_error}")
    return delivery


@service
def log_test(*, actor: Actor, delivery: Delivery) -> None:
    channel = actor.lock(Channel, delivery.channel_id)
    delivery.status = DeliveryStatus.FAILED if delivery.last_error else DeliveryStatus.SENT
    delivery.sent_at = None if delivery.last_error else timezone.now()
    delivery.notice.save()
    delivery.save()
    outbox.update_health(channel, delivery.last_error)
    channel.save_changes()
    if delivery.sent_at:
        make_pending_deliveries_due(channel)


@service
def retry_delivery(*, actor: Actor, delivery_id: uuid.UUID) -> Delivery:
    """Make the delivery due now, and reset its count of attempts."""
    channel = actor.lock(Channel, actor.get(Delivery, delivery_id).channel_id)
    actor.require_admin(channel.company_id, MANAGE)
    delivery = actor.lock(Delivery, delivery_id)  # the lock keeps the expiry job from deleting it meanwhile
    if delivery.status == DeliveryStatus.SENT:
        raise Conflict("already_sent", "This message has been sent already.")
    if not channel.enabled:
        raise Conflict("channel_off", f"{channel} is turned off or removed, so nothing can be sent to it.")
    delivery.status, delivery.attempts, delivery.next_attempt_at = DeliveryStatus.PENDING, 0, timezone.now()
    delivery.save(update_fields=["status", "attempts", "next_attempt_at"])
    channel.resting_until = None
    channel.save_changes()
    return delivery
