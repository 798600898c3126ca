"""What the Board can do with webhooks. A webhook is a channel that is sent task events in place of notices."""

import secrets
import uuid
from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet
from django.views.decorators.debug import sensitive_variables

from agents.actor import Actor, service
from agents.models import Company
from agents.services.activity import record
from paperclip.lib.errors import Invalid
from paperclip.lib.http_client import host_of, is_web_address
from paperclip.notifications import outbox, services
from paperclip.notifications.models import Delivery, Webhook
from tasks.events import EVENT_TYPES

MAX_WEBHOOKS = 20


def webhooks_of(actor: Actor, company_id: uuid.UUID) -> QuerySet[Webhook]:
    return services.channels_of(actor, company_id, Webhook)


def find_webhook(actor: Actor, webhook_id: uuid.UUID) -> Webhook:
    return services.find_channel(actor, webhook_id, Webhook)


@service
@sensitive_variables()
def create_webhook(
    *,
    actor: Actor,
    company_id: uuid.UUID,
    url: str,
    name: str = "",
    events: Collection[str] = tuple(EVENT_TYPES),
    enabled: bool = True,
) -> Webhook:
    """Create a webhook. The caller shows its `secret` once, and it is never shown again."""
    existing = webhooks_of(actor, company_id)
    company = actor.lock(Company, company_id)
    if existing.count() >= MAX_WEBHOOKS:
        raise Invalid("too_many", f"A company can have at most {MAX_WEBHOOKS} webhooks. Remove one first.")
    webhook = Webhook(
        company=company, **url_fields(url), events=validated_events(events), enabled=enabled, secret=new_secret()
    )
    webhook.name = name or webhook.service
    webhook.save()
    record(actor, "webhook.created", webhook)
    store_subscribed_events(actor, company)
    return webhook


@service
@sensitive_variables()
def update_webhook(*, actor: Actor, webhook_id: uuid.UUID, **fields: Any) -> Webhook:
    """`fields` are name, url, events and enabled. Sending the masked URL back keeps the stored one."""
    webhook = find_webhook(actor, webhook_id)
    company = actor.lock(Company, webhook.company_id)
    if (url := fields.pop("url", webhook.masked_url)) != webhook.masked_url:
        fields |= url_fields(url) | outbox.HEALTHY
    if "events" in fields:
        fields["events"] = validated_events(fields["events"])
    webhook = services.change_channel(actor=actor, channel_id=webhook_id, model=Webhook, **fields)
    store_subscribed_events(actor, company)
    return webhook


@service
@sensitive_variables()
def rotate_secret(*, actor: Actor, webhook_id: uuid.UUID) -> Webhook:
    """Replace the secret. Events that are waiting to be sent are signed with the new secret too."""
    return services.change_channel(actor=actor, channel_id=webhook_id, model=Webhook, secret=new_secret())


@service
def remove_webhook(*, actor: Actor, webhook_id: uuid.UUID) -> None:
    company = actor.lock(Company, find_webhook(actor, webhook_id).company_id)
    services.remove_channel(actor=actor, channel_id=webhook_id, model=Webhook)
    store_subscribed_events(actor, company)


def send_test(*, actor: Actor, webhook_id: uuid.UUID) -> Delivery:
    return services.send_test(actor=actor, channel_id=webhook_id, model=Webhook)


def store_subscribed_events(actor: Actor, company: Company) -> None:
    """Store the wanted event types on the locked company, because every change of a task reads that row anyway."""
    wanted = webhooks_of(actor, company.id).filter(enabled=True).values_list("events", flat=True)
    company.webhook_events = sorted({kind for events in wanted for kind in events})
    company.save_changes()


def url_fields(url: str) -> dict[str, Any]:
    if not is_web_address(url):
        raise Invalid("invalid_url", "Give an address that starts with http:// or https://, with no spaces.")
    return {"url": url, "service": host_of(url)[:100]}


def validated_events(events: Collection[str]) -> list[str]:
    if not events or set(events) - EVENT_TYPES.keys():
        raise Invalid("invalid_events", f"Choose one or more of: {', '.join(EVENT_TYPES)}.")
    return [kind for kind in EVENT_TYPES if kind in events]


def new_secret() -> str:
    return f"whsec_{secrets.token_hex(32)}"
