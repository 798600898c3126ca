from django.db import models
from django.utils import timezone

from agents.models import Agent
from paperclip.lib.db.fields import IdList, Text


class Conversation(models.Model):
    """The CLI session that an agent's next run on a task resumes."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    task_id = models.UUIDField(null=True, help_text="Empty for runs with an empty inbox.")
    setting = models.CharField(max_length=64, help_text="A digest of the account and directory that it belongs to.")
    session_id = models.CharField(max_length=200)
    characters = models.PositiveBigIntegerField(default=0, help_text="Of its prompts, answers and tool results.")
    booked = models.JSONField(default=dict, help_text="What runs have been charged for it so far.")
    used_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "task_id"], name="conversation_per_agent_and_task")]


class CoolDown(models.Model):
    """A provider account's latest rate limit."""

    account = models.CharField(max_length=64)
    fallback_model = models.CharField(max_length=200, blank=True, help_text="Empty where a usual model was refused.")
    until = models.DateTimeField()
    reason = Text()
    strikes = models.PositiveIntegerField(default=0, help_text="Limits in a row with no answer between them.")
    waiting_ids = IdList(help_text="Agents, in the order in which they resume.")
    board_was_told = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "fallback_model"], name="cool_down_once")]
