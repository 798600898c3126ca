from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q

from agents.models import Agent, Company
from agents.models.activity import Authored
from paperclip.lib.db.fields import Line, Text
from paperclip.lib.db.models import Entity, Record, append_only, never_deleted
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT
from tasks.models import Task


class Request(Entity):
    """Something that only the Board can decide."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="%(class)ss", db_index=False)
    title = Line(max_length=TITLE_LIMIT)
    payload = models.JSONField(default=dict)
    requested_by_agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+")
    requested_by_user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    decided_by_user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    decided_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.title


class ApprovalType(models.TextChoices):
    HIRE = "hire_agent", "Hire"
    STRATEGY = "approve_ceo_strategy", "Strategy"
    SPENDING = "budget_override_required", "Spending"
    GENERAL = "request_board_approval", "Request"


class ApprovalStatus(models.TextChoices):
    PENDING = "pending"
    REVISION_REQUESTED = "revision_requested", "Revision requested"
    APPROVED = "approved"
    REJECTED = "rejected"
    CANCELLED = "cancelled"


class Approval(Request):
    UNDECIDED = (ApprovalStatus.PENDING, ApprovalStatus.REVISION_REQUESTED)

    type = models.CharField(max_length=40, choices=ApprovalType)
    status = models.CharField(max_length=20, choices=ApprovalStatus, default=ApprovalStatus.PENDING)
    # Only the server sets this, so that a payload cannot make a decision apply to something else.
    subject_id = models.UUIDField(null=True, db_index=True, help_text="The agent to hire, or whose budget to set.")
    decision_note = Text(blank=True, max_length=BODY_LIMIT // 2)
    tasks = models.ManyToManyField(Task, related_name="approvals")

    class Meta:
        indexes = [models.Index(fields=["company", "status", "-id"], name="approval_by_status")]
        triggers = [never_deleted()]

    def get_absolute_url(self) -> str:
        return f"{self.company.get_absolute_url()}approvals/{self.id}"


class ApprovalComment(Record, Authored):
    approval = models.ForeignKey(Approval, models.PROTECT, related_name="comments")
    body = Text(max_length=BODY_LIMIT)

    class Meta:
        triggers = [append_only()]


class QuestionKind(models.TextChoices):
    CONFIRMATION = "request_confirmation", "Confirmation"
    CHECKBOXES = "request_checkbox_confirmation", "Choice"
    QUESTIONS = "ask_user_questions", "Questions"
    SUGGESTED_TASKS = "suggest_tasks", "Suggested tasks"


class QuestionStatus(models.TextChoices):
    PENDING = "pending"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    ANSWERED = "answered"
    CANCELLED = "cancelled"
    EXPIRED = "expired"


class Question(Request):
    """A small form in a task's thread. The API calls it an interaction."""

    task = models.ForeignKey(Task, models.PROTECT, related_name="questions")
    kind = models.CharField(max_length=40, choices=QuestionKind)
    status = models.CharField(max_length=20, choices=QuestionStatus, default=QuestionStatus.PENDING)
    summary = Text(blank=True, max_length=2000)
    result = models.JSONField(null=True)

    class Meta:
        indexes = [models.Index(fields=["company"], condition=Q(status="pending"), name="question_pending")]
        triggers = [never_deleted()]

    def get_absolute_url(self) -> str:
        return f"{self.task.get_absolute_url()}#question-{self.id}"

    @property
    def current_status(self) -> str:
        """A pending question counts as expired while its task is closed."""
        lapsed = self.status == QuestionStatus.PENDING and self.task.is_closed
        return QuestionStatus.EXPIRED if lapsed else self.status
