from django.contrib.auth.models import User
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.models.agent import Agent
from agents.models.company import Company
from agents.models.run import Run
from paperclip.lib.db.fields import Line, Text
from paperclip.lib.db.models import append_only


class Authored(models.Model):
    """Records who did something, and in which run. With neither an agent nor a user, the system did it."""

    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        abstract = True

    @property
    def actor_type(self) -> str:
        return "agent" if self.agent_id else "user" if self.user_id else "system"

    @property
    def actor_id(self) -> str:
        return str(self.agent_id or self.user_id or "system")


class Activity(Authored):
    """One entry of the history. It is written in the same transaction as the change that it describes."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    actor_name = Line(max_length=200)
    action = models.CharField(max_length=60)
    entity_type = models.CharField(max_length=30)
    entity_id = models.UUIDField()
    entity_name = Line(max_length=200)
    from_status = models.CharField(max_length=20, blank=True)
    to_status = models.CharField(max_length=20, blank=True)
    note = Text(blank=True, help_text="The start of the comment that came with it, or a generated note.")
    comment_id = models.UUIDField(null=True)
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    # `agents.changes` keeps the names of the rows that the entry refers to here. They are not stored.
    names: dict[str, str] | None = None

    class Meta:
        verbose_name_plural = "activity"
        indexes = [
            models.Index(fields=["company", "id"], name="activity_by_company"),
            models.Index(fields=["entity_id", "id"], name="activity_by_entity"),
            models.Index(fields=["agent", "id"], condition=Q(agent__isnull=False), name="activity_by_agent"),
            models.Index(fields=["run"], condition=Q(run__isnull=False), name="activity_by_run"),
            models.Index(fields=["user", "id"], condition=Q(user__isnull=False), name="activity_by_user"),
            models.Index(fields=["company", "id"], condition=Q(agent=None, user=None), name="activity_by_system"),
            models.Index(fields=["company", "id"], condition=~Q(entity_type="issue"), name="activity_beside_tasks"),
            models.Index(fields=["action", "id"], name="activity_by_action"),
            models.Index(fields=["to_status", "id"], condition=~Q(to_status=""), name="activity_by_move"),
            models.Index(fields=["company", "created_at"], name="activity_by_time"),
        ]
        constraints = [models.CheckConstraint(condition=Q(from_status="") | ~Q(note=""), name="activity_move_has_note")]
        triggers = [append_only()]

    def __str__(self) -> str:
        return f"{self.actor_name}: {self.action} {self.entity_name}"


class Notice(models.Model):
    """An outbox message for the Board or a webhook. It is committed with its cause, and delivered later."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="notices")
    created_at = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=40)
    title = Text()
    body = Text(blank=True)
    path = models.TextField(help_text="The page to link to.")
    event = models.JSONField(null=True, encoder=DjangoJSONEncoder, help_text="Set only on what is for webhooks.")
    dispatched_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=Q(dispatched_at__isnull=True), name="notice_pending")]

    def __str__(self) -> str:
        return self.title
