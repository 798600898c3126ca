from django.db import models

from agents.models import Agent, Company
from paperclip.lib.db.fields import Line, Text
from paperclip.lib.db.models import Entity
from paperclip.lib.text import BODY_LIMIT


class Skill(Entity):
    """Instructions for one kind of work, which an agent reads only when it needs them."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="skills", db_index=False)
    name = Line(max_length=200)
    url_key = models.CharField(max_length=100, editable=False)
    description = Text(blank=True, max_length=2000, help_text="When to use it. Its agents see this on every run.")
    body = Text("instructions", blank=True, max_length=BODY_LIMIT)
    header = models.JSONField(default=dict, blank=True, help_text="The rest of its front matter, such as its source.")
    agents = models.ManyToManyField(Agent, related_name="skills", blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "url_key"], name="skill_url_key_unique")]

    def __str__(self) -> str:
        return self.name


class SkillFile(models.Model):
    """A script, reference or asset that lies beside a SKILL.md."""

    skill = models.ForeignKey(Skill, models.CASCADE, related_name="files", db_index=False)
    path = models.TextField()
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["skill", "path"], name="skill_file_once")]
