"""Deciding on approvals, and answering questions."""

from typing import Any

from django import forms

from paperclip.approvals.models import Approval, ApprovalStatus, Question, QuestionKind
from paperclip.approvals.services import questions
from paperclip.approvals.services.approvals import comment_on_approval, lock_approval
from paperclip.company.services.approval_decisions import decide_approval
from paperclip.dashboard.actions.base import Action
from paperclip.dashboard.forms.base import Prose
from paperclip.dashboard.requests import option_groups, terms_of
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.errors import Conflict, Invalid
from paperclip.lib.text import BODY_LIMIT

DECISIONS = (ApprovalStatus.APPROVED, ApprovalStatus.REJECTED, ApprovalStatus.REVISION_REQUESTED)
LONGEST_ANSWER = 4000


class Decide(Action):
    """Decides an approval. It is refused if the request has changed since the page showed it."""

    to = forms.ChoiceField(choices=[(status.value, status.label) for status in DECISIONS])
    terms = forms.CharField()
    comment = Prose(max_length=BODY_LIMIT // 2)

    def perform(self) -> None:
        approval = self.decide()
        self.add_message(f"{approval.get_status_display()}: {approval}")

    @in_transaction
    def decide(self) -> Approval:
        asked = self.cleaned_data
        if terms_of(lock_approval(self.actor, asked["target"])) != asked["terms"]:
            raise Conflict("stale", "This request has changed since you loaded it. Look again.")
        status = ApprovalStatus(asked["to"])
        return decide_approval(actor=self.actor, approval_id=asked["target"], status=status, note=asked["comment"])


class CommentOnApproval(Action):
    comment = Prose(required=True)

    def perform(self) -> None:
        comment_on_approval(
            actor=self.actor, approval_id=self.cleaned_data["target"], body=self.cleaned_data["comment"]
        )


class Answer(Action):
    def perform(self) -> None:
        question = self.actor.get(Question, self.cleaned_data["target"])
        request: dict[str, Any] = {"actor": self.actor, "task_id": question.task_id, "question_id": question.id}
        selected = self.viewer.request.POST.getlist("selected")
        if question.kind == QuestionKind.QUESTIONS:
            questions.respond(**request, answers=self.answers(question))
        elif question.kind == QuestionKind.SUGGESTED_TASKS and not selected:
            raise Invalid("nothing_selected", "Tick at least one task, or decline.")
        else:
            questions.accept(**request, selected=selected)
        self.add_message(f"Answered on {question.task.identifier}.")

    def answers(self, question: Question) -> list[dict[str, Any]]:
        posted, text = self.viewer.request.POST, forms.CharField(required=False, max_length=LONGEST_ANSWER)
        try:
            return [
                {
                    "question_id": asked["id"],
                    "option_ids": posted.getlist(group.name),
                    "other_text": text.clean(posted.get(f"{group.name}-text")),
                }
                for asked, group in zip(
                    question.payload["questions"], option_groups(self.viewer, question), strict=True
                )
            ]
        except forms.ValidationError as error:
            raise Invalid("bad_answer", error.messages[0]) from None


class Decline(Action):
    comment = Prose(max_length=LONGEST_ANSWER)

    def perform(self) -> None:
        question, reason = self.actor.get(Question, self.cleaned_data["target"]), self.cleaned_data["comment"]
        questions.reject(actor=self.actor, task_id=question.task_id, question_id=question.id, reason=reason)
        self.add_message(f"Declined on {question.task.identifier}.")
