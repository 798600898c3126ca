"""The buttons that answer a question."""

from typing import Any

from django import forms

from agents.forms.action import Action
from agents.forms.viewer import BaseViewer
from paperclip.approvals.models import Question, QuestionKind, QuestionStatus
from paperclip.approvals.services import questions
from paperclip.lib.errors import Invalid
from paperclip.lib.forms import Prose

LONGEST_ANSWER = 4000


def answer_field(position: int) -> str:
    return f"answer-{position}"


class QuestionAction(Action):
    model = Question

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Question) -> bool:
        return row.current_status == QuestionStatus.PENDING

    @classmethod
    def describe(cls, row: Question) -> str:
        return f"It is {row.current_status}."


class Answer(QuestionAction):
    name, label, done = "answer", "Answer", "Answered: {}"

    def run(self, row: Question) -> str:
        request: dict[str, Any] = {"actor": self.actor, "task_id": row.task_id, "question_id": row.id}
        selected = self.request.POST.getlist("selected")
        if row.kind == QuestionKind.QUESTIONS:
            questions.respond(**request, answers=self.answers(row))
        elif row.kind == QuestionKind.SUGGESTED_TASKS and not selected:
            raise Invalid("nothing_selected", "Tick at least one task, or decline.")
        else:
            questions.accept(**request, selected=selected)
        return f"Answered on {row.task.identifier}."

    def answers(self, question: Question) -> list[dict[str, Any]]:
        posted, text = self.request.POST, forms.CharField(required=False, max_length=LONGEST_ANSWER)
        try:
            return [
                {
                    "question_id": asked["id"],
                    "option_ids": posted.getlist(answer_field(position)),
                    "other_text": text.clean(posted.get(f"{answer_field(position)}-text")),
                }
                for position, asked in enumerate(question.payload["questions"])
            ]
        except forms.ValidationError as error:
            raise Invalid("bad_answer", error.messages[0]) from None


class Decline(QuestionAction):
    name, label, done, prompt = "decline", "Decline", "Declined: {}", "Why not? (optional)"
    comment = Prose(max_length=LONGEST_ANSWER)

    def run(self, row: Question) -> str:
        questions.reject(actor=self.actor, task_id=row.task_id, question_id=row.id, reason=self.cleaned_data["comment"])
        return f"Declined on {row.task.identifier}."
