"""Labels, and the materials of a task: documents, attachments and work products."""

from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower

from agents.models import Company
from agents.models.activity import Authored
from paperclip.lib.db.fields import Line, Text
from paperclip.lib.db.models import Entity, Record, append_only, never_deleted
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT
from tasks.models.comments import Comment
from tasks.models.task import Task


class Material(Entity):
    """Something that is kept with a task. Removing a material only hides it."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    task = models.ForeignKey(Task, models.PROTECT, related_name="%(class)ss")
    removed_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        abstract = True


class Document(Material):
    key = models.CharField(
        max_length=64,
        validators=[RegexValidator(r"^[a-z0-9][a-z0-9_-]*\Z", "Use lower-case letters, digits, _ and -.")],
    )
    latest = models.ForeignKey("Revision", models.PROTECT, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "key"], name="document_key_unique")]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.latest.title or self.key

    def get_absolute_url(self) -> str:
        return f"{self.task.get_absolute_url()}/documents/{self.key}"


class Revision(Record, Authored):
    document = models.ForeignKey(Document, models.PROTECT, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    title = Line(max_length=TITLE_LIMIT, blank=True)
    body = Text(max_length=BODY_LIMIT, blank=True)
    change_summary = Line(max_length=TITLE_LIMIT, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "number"], name="revision_number_unique")]
        triggers = [append_only()]


class Attachment(Material, Authored):
    comment = models.ForeignKey(Comment, models.PROTECT, null=True, related_name="attachments", db_index=False)
    filename = Line(max_length=255)
    content_type = models.CharField(max_length=100)
    byte_size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)
    file = models.FileField(max_length=200, editable=False)

    class Meta:
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.filename

    def get_absolute_url(self) -> str:
        return f"/api/attachments/{self.id}/content"


class WorkProduct(Material, Authored):
    """Something that the work made and that lives elsewhere, such as a pull request."""

    type = Line(max_length=50)
    provider = Line(max_length=100)
    title = Line(max_length=TITLE_LIMIT)
    url = models.URLField(max_length=2000, blank=True)
    summary = Text(max_length=2000, blank=True)
    metadata = models.JSONField(null=True, blank=True)

    class Meta:
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.title


class Label(Entity):
    company = models.ForeignKey(Company, models.PROTECT, related_name="labels", db_index=False)
    name = Line(max_length=48)
    color = models.CharField(
        max_length=7, default="#6b7280", validators=[RegexValidator(r"^#[0-9a-fA-F]{6}\Z", "Use the form #rrggbb.")]
    )

    class Meta:
        constraints = [models.UniqueConstraint("company", Lower("name"), name="label_name_unique")]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.name
