"""Turns notices into deliveries, and claims and retries them. The caller supplies the transport that sends them.

A channel sends one message at a time, under a lease, so a dead endpoint takes one thread at most.
A delivery is marked only after it is sent: a crash may repeat a message, and never loses one.
"""

import uuid
from collections.abc import Callable
from datetime import datetime, timedelta

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from agents.models import Notice
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.connections import release_connection
from paperclip.lib.db.locking import advisory_lock, in_transaction, lock_row
from paperclip.lib.jobs import send_job, shutting_down
from paperclip.notifications.models import Channel, Delivery, DeliveryStatus

BATCH = 500
LEASE = timedelta(seconds=45)
# How many of the worker's spare threads may send at once. Failing channels get only a few, so that working channels
# always find a free thread.
MAX_SENDERS, MAX_FAILING_SENDERS = 8, 3
MESSAGES_PER_JOB = 20
FIRST_RETRY, LONGEST_RETRY, LONGEST_CHANNEL_PAUSE = timedelta(seconds=5), timedelta(hours=1), timedelta(minutes=5)
MAX_ATTEMPTS, GIVE_UP_AFTER = 33, timedelta(days=1)  # the waits between that many attempts add up to a day
HEALTHY = {"failures": 0, "failing_since": None, "resting_until": None, "last_error": ""}


class Undelivered(Exception):
    """A message could not be sent. The exception's text names the cause, and is safe to show."""


Transport = Callable[[Delivery], None]


@compiled
def new_notices() -> QuerySet[Notice]:
    waiting = Notice.objects.filter(dispatched_at=None).select_for_update(no_key=True, skip_locked=True)
    return waiting.only("company_id", "kind").order_by("id")[:BATCH]


@in_transaction
def fan_out() -> None:
    """Give each new notice a delivery for every channel of its company that is on and wants it."""
    if notices := new_notices():
        channels = Channel.objects.filter(company_id__in={notice.company_id for notice in notices}, enabled=True)
        Delivery.objects.bulk_create(
            (
                Delivery(company_id=channel.company_id, channel=channel, notice=notice)
                for channel in channels
                for notice in notices
                if notice.company_id == channel.company_id and channel.wants(notice)
            ),
            batch_size=BATCH,
        )
        Notice.objects.filter(id__in=[notice.id for notice in notices]).update(dispatched_at=timezone.now())


def ready_channels(now: datetime) -> QuerySet[Channel]:
    due = Delivery.objects.filter(next_attempt_at__lte=now).values("channel_id")
    free = Q(lease_expires_at=None) | Q(lease_expires_at__lte=now)
    unpaused = Q(resting_until=None) | Q(resting_until__lte=now)
    return Channel.objects.filter(free, unpaused, enabled=True, id__in=due)


@compiled
def next_channels(now: datetime) -> QuerySet[Channel]:
    return ready_channels(now).only("id").order_by("failures", "updated_at")[:MAX_SENDERS]


def start_senders() -> None:
    """Queue a job for each channel that looks ready.

    The query only avoids needless jobs: `claim` makes the decision.
    """
    for channel in next_channels(timezone.now()):
        send_job("notifications.deliver", channel.id)


def deliver(channel_id: uuid.UUID, transport: Transport) -> None:
    for _ in range(MESSAGES_PER_JOB):
        if shutting_down.is_set() or (delivery := claim(channel_id)) is None:
            return
        record_attempt(delivery, attempt(delivery, transport))


@in_transaction
def claim(channel_id: uuid.UUID) -> Delivery | None:
    advisory_lock("notification senders")
    now = timezone.now()
    channel = ready_channels(now).select_for_update(no_key=True, skip_locked=True).filter(id=channel_id).first()
    if channel is None or not has_free_sender(channel, now):
        return None
    due = channel.deliveries.filter(next_attempt_at__lte=now).select_related("notice")
    delivery = due.order_by("next_attempt_at", "id").first()
    if delivery:
        channel.lease_expires_at = now + LEASE
        channel.save_changes()
        delivery.attempts += 1
        delivery.save(update_fields=["attempts"])
    return delivery


def has_free_sender(channel: Channel, now: datetime) -> bool:
    leased = Channel.objects.filter(lease_expires_at__gt=now)
    busy = leased.aggregate(all=Count("id"), failing=Count("id", filter=Q(failures__gt=0)))
    return bool(busy["all"] < MAX_SENDERS and (not channel.failures or busy["failing"] < MAX_FAILING_SENDERS))


def attempt(delivery: Delivery, transport: Transport) -> str:
    """Send the delivery, holding no lock, transaction or connection. Return the cause of failure, or ""."""
    release_connection()
    try:
        transport(delivery)
    except Undelivered as failure:
        return str(failure)
    return ""


@in_transaction
def record_attempt(delivery: Delivery, error: str) -> None:
    """Store the result of an attempt. The channel's lock protects its deliveries too."""
    channel, now = lock_row(Channel, delivery.channel_id), timezone.now()
    row = Delivery.objects.filter(id=delivery.id)
    if not error:
        row.update(status=DeliveryStatus.SENT, sent_at=now, next_attempt_at=None, last_error="")
    if channel.lease_expires_at != delivery.channel.lease_expires_at:
        return  # the lease ran out, and another sender has the channel now
    channel.lease_expires_at = None
    # A failure at an address that has since been replaced says nothing about the new one.
    if channel.url == delivery.channel.url:
        update_health(channel, error)
        if error:
            retry_at = now + back_off(delivery.attempts, LONGEST_RETRY)
            row.filter(status=DeliveryStatus.PENDING).update(last_error=error, next_attempt_at=retry_at)
            fail_expired_deliveries(channel, now)
    channel.save_changes()


def update_health(channel: Channel, error: str) -> None:
    """Record a success or failure. A failing channel is paused, so that a long queue does not overload it."""
    now = timezone.now()
    if error:
        channel.set(failures=channel.failures + 1, failing_since=channel.failing_since or now, last_error=error)
        channel.resting_until = now + back_off(channel.failures, LONGEST_CHANNEL_PAUSE)
    else:
        channel.set(**HEALTHY, last_sent_at=now)


def back_off(failures: int, longest: timedelta) -> timedelta:
    return min(FIRST_RETRY * (1 << min(failures - 1, 20)), longest)


def fail_expired_deliveries(channel: Channel, now: datetime) -> None:
    """Mark as failed any message with too many attempts, and day-old ones if the channel has been failing for a day."""
    expired = Q(attempts__gte=MAX_ATTEMPTS)
    if channel.failing_since and channel.failing_since <= now - GIVE_UP_AFTER:
        expired |= Q(created_at__lte=now - GIVE_UP_AFTER)
    waiting = channel.deliveries.filter(expired, next_attempt_at__isnull=False)
    waiting.update(status=DeliveryStatus.FAILED, next_attempt_at=None, last_error=channel.last_error)
