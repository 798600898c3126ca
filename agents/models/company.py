import uuid
from datetime import time, timedelta

from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models

from agents.models.budget import Budgeted
from paperclip.lib.db.fields import Line, Text, validate_timezone
from paperclip.lib.db.models import Entity, Record
from paperclip.lib.text import BODY_LIMIT

PREFIX_PATTERN = "[A-Z][A-Z0-9]{1,9}"


class CompanyStatus(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"
    ARCHIVED = "archived"


def limit(default: int, help_text: str) -> "models.PositiveIntegerField[int, int]":
    return models.PositiveIntegerField(default=default, validators=[MinValueValidator(1)], help_text=help_text)


class Company(Entity, Budgeted):
    name = Line(max_length=200)
    description = Text(blank=True, max_length=BODY_LIMIT)
    status = models.CharField(max_length=20, choices=CompanyStatus, default=CompanyStatus.ACTIVE)
    task_prefix = models.CharField(
        max_length=10,
        unique=True,
        validators=[RegexValidator(rf"^{PREFIX_PATTERN}\Z", "Use 2 to 10 capital letters or digits, such as ACME.")],
    )
    task_counter = models.PositiveIntegerField(default=0, editable=False)
    timezone = models.CharField(max_length=64, default="UTC", validators=[validate_timezone])
    digest_time = models.TimeField(
        null=True,
        blank=True,
        default=time(10),
        help_text="Local time of the daily digest. Empty turns it off.",
    )
    require_review = models.BooleanField(default=False, help_text="Every task is reviewed before it is done.")
    webhook_events = ArrayField(
        models.CharField(max_length=40),
        default=list,
        editable=False,
        help_text="The event types that its webhooks want, kept here so that asking costs no query.",
    )

    escalate_after_sec = limit(1800, "Seconds that a task may wait before it moves one level up.")
    max_idle_runs = limit(3, "Runs in a row that achieve nothing before the agent is stopped.")
    max_failed_runs = limit(3, "Failed or silent runs in a row on one task before it is escalated.")
    max_agent_wakes = limit(10, "Agent-to-agent wakes on one task, with no progress, before it is escalated.")
    max_returns = limit(3, "Returns of one task before it escalates one level higher.")
    max_returns_before_board = limit(5, "Returns of one task before it goes to the Board.")
    max_task_runs = limit(30, "Runs on one task, with no progress, before it goes to the Board.")
    max_delegation_depth = limit(8, "How deep agents may delegate.")
    max_tasks_per_run = limit(50, "How many tasks one run may create.")

    class Meta:
        verbose_name_plural = "companies"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/{self.task_prefix}/"

    @property
    def company_id(self) -> uuid.UUID:
        """Lets code that takes a row of a company also take the company itself."""
        return self.id

    @property
    def escalate_after(self) -> timedelta:
        return timedelta(seconds=self.escalate_after_sec)


BREAKER_LIMITS = [field.name for field in Company._meta.fields if field.name.startswith("max_")]


class MemberRole(models.TextChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    COMMENTER = "commenter"
    MEMBER = "member"
    ADMIN = "admin"

    def and_above(self) -> list[str]:
        return ROLE_ORDER[ROLE_ORDER.index(self) :]


ROLE_ORDER: list[str] = MemberRole.values


class Member(Record):
    """A person on a company's Board."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="members", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=10, choices=MemberRole, default=MemberRole.MEMBER)

    class Meta:
        verbose_name = "Board member"
        constraints = [models.UniqueConstraint(fields=["company", "user"], name="member_once")]

    def __str__(self) -> str:
        return f"{self.user} at {self.company}"
