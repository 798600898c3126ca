"""The buttons for a task's code: reviewing it, and freeing it when it is held at a gate."""

from collections.abc import Sequence
from typing import Any

from django import forms
from rest_framework.exceptions import ValidationError

from agents.forms.viewer import BaseViewer
from paperclip.lib.errors import Invalid
from paperclip.lib.forms import Choices, Prose
from paperclip.lib.rest.exceptions import flatten_errors
from tasks.forms.actions import CodeAction, TaskAction, move_outcome
from tasks.models import Status, Task
from tasks.serializers.bodies import LineComments
from tasks.services.editing import update_task
from tasks.services.held_tasks import may_waive, retry_gate, waive_check
from tasks.services.moves import allowed_moves

ONLY_COMMENT = "comment"


class Review(TaskAction):
    """The page keeps its diff while the task changes, so this names the commit of that diff."""

    name, label = "review", "Review"
    commit = forms.CharField(max_length=64)
    line_comments = forms.JSONField(required=False, label="Comments on lines")

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Task) -> bool:
        return row.has_branch and bool(row.branch.head)

    @classmethod
    def verdicts(cls, viewer: BaseViewer, task: Task) -> Choices:
        moves = allowed_moves(task, viewer.actor) if task.status == Status.IN_REVIEW else []
        named = {Status.TODO: "Request changes", Status.DONE: "Approve"}
        return [(ONLY_COMMENT, "Comment"), *((to.value, label) for to, label in named.items() if to in moves)]

    @classmethod
    def choices(cls, viewer: BaseViewer, rows: Sequence[Task]) -> Choices:
        return cls.verdicts(viewer, rows[0]) if len(rows) == 1 else []

    def clean_line_comments(self) -> Any:
        try:
            return LineComments().run_validation(self.cleaned_data["line_comments"] or [])
        except ValidationError as error:
            raise forms.ValidationError([found["message"] for found in flatten_errors(error.detail)]) from None

    def run(self, row: Task) -> str:
        fields = {name: self.cleaned_data[name] for name in ("commit", "line_comments")}
        if self.value != Status.DONE and not (self.cleaned_data["comment"] or fields["line_comments"]):
            raise Invalid("comment_required", "Write a comment first, here or on a line.")
        if self.value == ONLY_COMMENT:
            self.call(update_task, row, **fields)
            return f"Commented on {row.identifier}."
        task = self.call(update_task, row, status=self.value, **fields).task
        return move_outcome(task) if self.value == Status.DONE else f"{row.identifier} is back with its author."


class RetryGate(TaskAction):
    name, label, done, symbol = "retry_gate", "Try again", "Paperclip tries {} again now.", "repeat"

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Task) -> bool:
        return row.is_at_server_gate and row.is_escalated

    def run(self, row: Task) -> None:
        retry_gate(actor=self.actor, task_id=row.id)


class WaiveCheck(CodeAction):
    name, label, is_drastic = "waive_check", "Land despite the check", True
    note = "This commit goes on although its check has not passed. Your name and reason are recorded."
    prompt, done = "Why may it land?", "{} goes on despite its check. Any review that it needs still follows."
    comment = Prose(required=True, label="Reason")

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Task) -> bool:
        """A check that is still running may yet pass."""
        return may_waive(row) and row.status != Status.BACKLOG and row.branch.latest_check.finished_at is not None  # type: ignore[union-attr]

    def run(self, row: Task) -> None:
        waive_check(actor=self.actor, task_id=row.id, reason=self.cleaned_data["comment"], commit=row.branch.head)
