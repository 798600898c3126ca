from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q

from agents.models import Agent, Company, Run
from agents.models.activity import Authored
from paperclip.lib.db.fields import Text
from paperclip.lib.db.models import Record, append_only
from paperclip.lib.text import BODY_LIMIT, excerpt
from tasks.models.task import Task


class CommentManager(models.Manager["Comment"]):
    def get_queryset(self) -> models.QuerySet["Comment"]:
        return super().get_queryset().defer("words")


class Comment(Record, Authored):
    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    task = models.ForeignKey(Task, models.PROTECT, related_name="comments", db_index=False)
    number = models.PositiveIntegerField(help_text="Its place in the thread, from 1.")
    body = Text(max_length=BODY_LIMIT)
    by_commenter = models.BooleanField(default=False, db_default=False, help_text="Its author could decide nothing.")
    words = SearchVectorField(editable=False)

    objects = CommentManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="comment_number_unique")]
        indexes = [GinIndex(fields=["words"], gin_pending_list_limit=128, name="comment_words")]
        triggers = [append_only()]

    def __str__(self) -> str:
        return excerpt(self.body, 80)

    def get_absolute_url(self) -> str:
        return f"{self.task.get_absolute_url()}#comment-{self.id}"


class Mention(models.Model):
    """A comment that an agent should see. It is in the inbox until one run has been shown it."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    task = models.ForeignKey(Task, models.PROTECT, related_name="mentions")
    comment = models.ForeignKey(Comment, models.PROTECT, related_name="+", db_index=False)
    shown_to_run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        indexes = [models.Index(fields=["agent"], condition=Q(shown_to_run=None), name="mention_unseen")]


# The explanation of a change: someone's comment, or a generated note.
Why = Comment | str


def text_of(why: Why) -> str:
    return why if isinstance(why, str) else why.body
