from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.models import Company, Notice
from paperclip.lib.db.fields import Line, Text
from paperclip.lib.db.models import Entity, Record
from paperclip.secrets.encryption import EncryptedText
from tasks.events import EVENT_TYPES

URL_LIMIT = 2000


class Channel(Entity):
    """A destination for a company's notices."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="channels")
    name = Line(max_length=100)
    url = EncryptedText(editable=False, help_text="It holds credentials. Never show it.")
    service = Line(max_length=100, editable=False)
    enabled = models.BooleanField(default=True)
    removed_at = models.DateTimeField(null=True, editable=False)

    # Only a webhook has these.
    events = ArrayField(models.CharField(max_length=40), default=list, blank=True)
    secret = EncryptedText(editable=False, default="", help_text="It signs each event. Show it only when it is made.")

    # See paperclip.notifications.outbox
    lease_expires_at = models.DateTimeField(null=True, editable=False)
    failures = models.PositiveIntegerField(default=0, editable=False, help_text="In a row.")
    failing_since = models.DateTimeField(null=True, editable=False)
    resting_until = models.DateTimeField(null=True, editable=False)
    last_error = Text(blank=True, editable=False)
    last_sent_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(removed_at=None) | Q(url="", enabled=False), name="channel_removed_keeps_no_url"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_webhook(self) -> bool:
        return bool(self.events)

    @classmethod
    def in_use(cls) -> Q:
        """Selects the channels, or on `Webhook` the webhooks, that have not been removed."""
        return Q(removed_at=None) & (~Q(events=[]) if cls is Webhook else Q(events=[]))

    def wants(self, notice: Notice) -> bool:
        return notice.kind in self.events if notice.kind in EVENT_TYPES else not self.is_webhook

    @property
    def masked_url(self) -> str:
        """Only the scheme is shown, because a service may keep its token in the host, the path or the query."""
        return f"{self.url.partition('://')[0]}://…" if self.url else ""


class Webhook(Channel):
    """A channel that is sent the task events that it has chosen, and no notices. Its `service` is its host."""

    class Meta:
        proxy = True

    def get_absolute_url(self) -> str:
        return f"{self.company.get_absolute_url()}settings/webhooks"

    @property
    def masked_url(self) -> str:
        return f"{self.url.partition('://')[0]}://{self.service}/…"


class DeliveryStatus(models.TextChoices):
    PENDING = "pending"
    SENT = "sent"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Delivery(Record):
    """One notice on its way to one channel."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    channel = models.ForeignKey(Channel, models.PROTECT, related_name="deliveries", db_index=False)
    notice = models.ForeignKey(Notice, models.PROTECT, related_name="deliveries")
    status = models.CharField(max_length=20, choices=DeliveryStatus, default=DeliveryStatus.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    next_attempt_at = models.DateTimeField(null=True, default=timezone.now)
    last_error = Text(blank=True)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = [
            models.UniqueConstraint(fields=["channel", "notice"], name="delivery_once"),
            models.CheckConstraint(
                condition=Q(status=DeliveryStatus.PENDING, next_attempt_at__isnull=False)
                | ~Q(status=DeliveryStatus.PENDING) & Q(next_attempt_at=None),
                name="delivery_pending_has_time",
            ),
        ]
        indexes = [
            models.Index(fields=["company", "-id"], name="delivery_by_company"),
            models.Index(
                fields=["channel", "next_attempt_at"], condition=Q(next_attempt_at__isnull=False), name="delivery_due"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.notice} to {self.channel}"


class Digest(models.Model):
    """Records that a company's digest for one local day has been written."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="digests", db_index=False)
    day = models.DateField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "day"], name="digest_once_a_day")]
