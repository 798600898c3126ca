from django.db import models

from agents.models import Company
from paperclip.lib.db.fields import Line, Text
from paperclip.lib.db.models import Entity, Record
from paperclip.secrets.encryption import EncryptedText


class Secret(Entity):
    """A credential that agents are given by reference. Its values are in `versions`."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="secrets", db_index=False)
    name = Line(max_length=100)
    key = models.CharField(max_length=100, editable=False)
    description = Text(blank=True, max_length=2000)
    latest_version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "key"], name="secret_key_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def reference(self) -> str:
        """What to write as the value of an agent's variable or header."""
        return f"${{secret:{self.key}}}"


class SecretVersion(Record):
    """Old versions are kept, because an agent can be pinned to one, and an old value in its output must be masked."""

    secret = models.ForeignKey(Secret, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    value = EncryptedText(editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["secret", "number"], name="secret_version_once")]

    def __str__(self) -> str:
        return f"Version {self.number}"
