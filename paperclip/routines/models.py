from django.db import models
from django.db.models import Q

from agents.models import Agent, Company
from goals.models import Goal, Project
from paperclip.lib.db.fields import Line, Text, validate_timezone
from paperclip.lib.db.models import Entity, Record, append_only, never_deleted
from paperclip.lib.schedule import validate_cron
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT
from paperclip.secrets.encryption import EncryptedText
from tasks.models import Priority, Task


class RoutineStatus(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"
    ARCHIVED = "archived"


class Concurrency(models.TextChoices):
    COALESCE = "coalesce_if_active", "Join the open task"
    SKIP = "skip_if_active", "Skip while a task is open"
    ALWAYS = "always_enqueue", "Always make a task"


class CatchUp(models.TextChoices):
    SKIP = "skip_missed", "Fire once"
    ENQUEUE = "enqueue_missed_with_cap", "Fire for each missed time"


class Routine(Entity):
    """A task that recurs."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="routines")
    title = Line(max_length=TITLE_LIMIT)
    description = Text(blank=True, max_length=BODY_LIMIT)
    assignee_agent = models.ForeignKey(Agent, models.PROTECT, null=True, blank=True, related_name="routines")
    project = models.ForeignKey(Project, models.PROTECT, null=True, blank=True, related_name="+")
    goal = models.ForeignKey(Goal, models.PROTECT, null=True, blank=True, related_name="+")
    parent_task = models.ForeignKey(Task, models.PROTECT, null=True, blank=True, related_name="+")
    priority = models.CharField(max_length=20, choices=Priority, default=Priority.MEDIUM)
    status = models.CharField(max_length=20, choices=RoutineStatus, default=RoutineStatus.ACTIVE)
    proposed_by = models.ForeignKey(
        Agent, models.PROTECT, null=True, editable=False, related_name="+", help_text="Until the Board decides."
    )
    concurrency_policy = models.CharField(max_length=30, choices=Concurrency, default=Concurrency.COALESCE)
    catch_up_policy = models.CharField(max_length=30, choices=CatchUp, default=CatchUp.SKIP)
    variables = models.JSONField(default=list, blank=True, help_text="Each fills {{name}} in the title and brief.")

    class Meta:
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"{self.company.get_absolute_url()}routines/{self.id}"

    def pause_if_unassigned(self) -> None:
        if self.assignee_agent_id is None and self.status == RoutineStatus.ACTIVE:
            self.status = RoutineStatus.PAUSED


class TriggerKind(models.TextChoices):
    SCHEDULE = "schedule"
    WEBHOOK = "webhook"
    API = "api", "On demand"


class Signing(models.TextChoices):
    BEARER = "bearer", "Bearer token"
    HMAC = "hmac_sha256", "HMAC with a timestamp"
    GITHUB = "github_hmac", "GitHub signature"
    NONE = "none", "None: the address is the secret"


class Trigger(Entity):
    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    routine = models.ForeignKey(Routine, models.PROTECT, related_name="triggers")
    kind = models.CharField(max_length=20, choices=TriggerKind)
    label = Line(max_length=120, blank=True)
    enabled = models.BooleanField(default=True)
    cron_expression = models.CharField(max_length=200, blank=True, validators=[validate_cron])
    timezone = models.CharField(max_length=64, default="UTC", validators=[validate_timezone])
    signing_mode = models.CharField(max_length=20, choices=Signing, default=Signing.BEARER)
    replay_window_sec = models.PositiveSmallIntegerField(default=300)
    public_id = models.CharField(max_length=48, null=True, unique=True, editable=False)  # noqa: DJ001
    secret = EncryptedText(blank=True, editable=False)
    next_run_at = models.DateTimeField(null=True, editable=False)
    last_fired_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        indexes = [models.Index(fields=["next_run_at"], condition=Q(next_run_at__isnull=False), name="trigger_due")]

    def __str__(self) -> str:
        return self.label or self.cron_expression or self.get_kind_display()


class FiringStatus(models.TextChoices):
    CREATED = "issue_created", "Task created"
    COALESCED = "coalesced"
    SKIPPED = "skipped"
    FAILED = "failed"


class Firing(Record):
    """One occasion on which a routine fired. The API calls it a run."""

    routine = models.ForeignKey(Routine, models.PROTECT, related_name="firings", db_index=False)
    trigger_id = models.UUIDField(null=True)
    source = models.CharField(max_length=20)
    key = models.CharField(max_length=64, help_text="The hash of what makes a repeat a repeat.")
    status = models.CharField(max_length=20, choices=FiringStatus)
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="+", db_index=False)
    error = Text(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["routine", "key"], name="firing_once")]
        indexes = [models.Index(fields=["routine", "-created_at"], name="firing_by_routine")]
        triggers = [append_only()]
