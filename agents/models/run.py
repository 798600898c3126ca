from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.models.agent import Agent
from agents.models.company import Company
from paperclip.lib.db.fields import IdList, Text
from paperclip.lib.db.models import Entity, never_deleted


class RunStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    TIMED_OUT = "timed_out", "Timed out"
    INTERRUPTED = "interrupted"


LIVE_STATUSES = (RunStatus.QUEUED, RunStatus.RUNNING)


class WakeSource(models.TextChoices):
    TIMER = "timer"
    ASSIGNMENT = "assignment"
    ON_DEMAND = "on_demand", "On demand"
    AUTOMATION = "automation"


class Run(Entity):
    """One heartbeat of one agent."""

    LEASE = timedelta(seconds=20)
    REMOTE_LEASE = timedelta(minutes=15)
    LONGEST_REMOTE = timedelta(hours=24)  # Without this limit, a run that kept calling could hold a task for ever.

    company = models.ForeignKey(Company, models.PROTECT, related_name="runs", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    status = models.CharField(max_length=20, choices=RunStatus, default=RunStatus.QUEUED)
    source = models.CharField(max_length=20, choices=WakeSource)
    context = models.JSONField(default=dict, help_text="Why it woke, and how its last run ended.")
    inbox_task_ids = IdList(help_text="The head of its inbox when it was admitted.")
    remote = models.BooleanField(default=False, help_text="No worker watches it: it stays open until `finish`.")
    token_hash = models.CharField(max_length=64, null=True, editable=False)  # noqa: DJ001
    # A cancelled run keeps its lease until its process is gone, so that an agent never runs twice at once.
    lease_expires_at = models.DateTimeField(null=True)

    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    exit_code = models.IntegerField(null=True)
    signal = models.CharField(max_length=20, blank=True)
    error = Text(blank=True)
    error_code = models.CharField(max_length=50, blank=True)
    stdout_excerpt = Text(blank=True)
    stderr_excerpt = Text(blank=True)
    log_expired_at = models.DateTimeField(null=True, editable=False, help_text="When its log was deleted for age.")
    allowance_micros = models.PositiveBigIntegerField(null=True, help_text="What its cap and budgets left it.")
    usage = models.JSONField(default=dict, blank=True, help_text="The total of its booked costs.")
    refusals = models.JSONField(
        default=list, blank=True, help_text="What its sandbox refused, each with the setting that would allow it."
    )
    silent = models.BooleanField(default=False, help_text="It held a task and left no comment on it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent"], condition=Q(lease_expires_at__isnull=False), name="run_one_live_per_agent"
            ),
            models.UniqueConstraint(
                fields=["token_hash"], condition=Q(token_hash__isnull=False), name="run_token_unique"
            ),
            models.CheckConstraint(
                condition=Q(status__in=LIVE_STATUSES, lease_expires_at__isnull=False, finished_at__isnull=True)
                | ~Q(status__in=LIVE_STATUSES) & Q(finished_at__isnull=False, token_hash__isnull=True),
                name="run_live_or_finished",
            ),
        ]
        indexes = [
            models.Index(fields=["agent", "created_at"], name="run_by_agent"),
            models.Index(fields=["company", "created_at"], name="run_by_company"),
            models.Index(fields=["status", "created_at"], name="run_by_status"),
        ]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return f"Run {str(self.id)[-8:]}"

    def get_absolute_url(self) -> str:
        return f"{self.agent.get_absolute_url()}/runs/{self.id}"

    @property
    def has_ended(self) -> bool:
        return self.status not in LIVE_STATUSES

    @property
    def duration_text(self) -> str:
        """The duration as text, which is empty until the run has ended."""
        if not (self.started_at and self.finished_at):
            return ""
        seconds = (self.finished_at - self.started_at).total_seconds()
        return f"{seconds:.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m {seconds % 60 // 1:.0f}s"

    @property
    def may_write(self) -> bool:
        """A run whose lease has expired may not write, even before the sweep has ended it."""
        lease = self.lease_expires_at
        return self.status == RunStatus.RUNNING and lease is not None and lease > timezone.now()


class RunLogChunk(models.Model):
    """Part of a run's log: ASCII JSON lines, so that a slice by bytes never splits a character."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="log_chunks", db_index=False)
    start = models.PositiveBigIntegerField()
    end = models.PositiveBigIntegerField()
    content = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "end"], name="log_chunk_once")]


class Wake(models.Model):
    """A reason to consider running an agent. Wakes are never updated, so adding one needs no lock."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="wakes")
    source = models.CharField(max_length=20, choices=WakeSource)
    reason = models.CharField(max_length=200)
    task_id = models.UUIDField(null=True)
    comment_id = models.UUIDField(null=True)
    context = models.JSONField(default=dict, help_text="More for the run to know.")
    is_event = models.BooleanField(default=True, help_text="Something new happened, so a back-off ends.")
    is_manual = models.BooleanField(default=False, help_text="The Board asked, so an empty inbox is no reason to skip.")
    created_at = models.DateTimeField(default=timezone.now)
