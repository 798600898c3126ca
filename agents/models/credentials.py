import uuid

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from agents.models.agent import Agent
from paperclip.lib.db.fields import Line
from paperclip.lib.db.models import Record


class Credential(Record):
    """Only the hash is stored: the token itself is shown once."""

    token_hash = models.CharField(max_length=64, unique=True, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        abstract = True


class AgentKey(Credential):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys")
    name = Line(max_length=100, default="default")

    def __str__(self) -> str:
        return self.name

    @property
    def company_id(self) -> uuid.UUID:
        return self.agent.company_id


class BoardToken(Credential):
    user = models.ForeignKey(User, models.CASCADE, related_name="board_tokens")
    name = Line(max_length=100, default="default")

    def __str__(self) -> str:
        return self.name


class SignInLink(Credential):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()
    made_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", help_text="Empty for a command.")

    @property
    def works(self) -> bool:
        return self.revoked_at is None and self.expires_at > timezone.now()


class IdempotentReply(models.Model):
    """The first reply to a create or to a form, kept so that a repeat gets the same one."""

    key_hash = models.CharField(max_length=64, primary_key=True)
    body = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)
