from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join

from agents.actor import Actor, person_name
from agents.admin_base.lists import BY_COMPANY, NOTHING, Filter, Options, badge, filter_by, link
from agents.admin_base.operations import Confirmation, Operation
from agents.admin_base.options import BoardAdmin, history_url
from agents.text import BODY_LIMIT
from paperclip.approvals import questions
from paperclip.approvals.models import (
    Approval,
    ApprovalStatus,
    ApprovalType,
    Question,
    QuestionKind,
    QuestionStatus,
    Request,
)
from paperclip.approvals.reading import Fact, facts_of, flattened
from paperclip.approvals.services import decide_approval
from tasks.models import CLOSED


class Note(Confirmation):
    note = forms.CharField(
        required=False,
        max_length=BODY_LIMIT // 2,
        widget=forms.Textarea({"rows": 3}),
        help_text="Whoever asked is woken, and reads this.",
    )


def decision(name: str, label: str, status: ApprovalStatus, **options: Any) -> Operation:
    def decide(actor: Actor, approval: Approval, note: str) -> None:
        decide_approval(actor=actor, approval_id=approval.id, status=status, note=note)

    options.setdefault("applies", lambda approval: approval.status in Approval.UNDECIDED)
    return Operation(name, label, status.label.lower(), decide, form=Note, watched=("status", "payload"), **options)


def as_lines(facts: list[Fact]) -> str:
    lines = ((fact.label, fact.text) for fact in facts)
    return format_html_join("", "<b>{}</b><pre>{}</pre>", lines) or NOTHING


class RequestAdmin(BoardAdmin):
    ordering = ["-id"]
    search_fields = ["title"]

    def asked_by(self, request: Request) -> str:
        user = request.requested_by_user
        return person_name(user) if user else str(request.requested_by_agent or "Paperclip")

    def decided_by(self, request: Request) -> str:
        return person_name(request.decided_by_user) if request.decided_by_user else NOTHING


@admin.register(Approval)
class ApprovalAdmin(RequestAdmin):
    summary = "Hires, spending and other requests that the Board decides."
    operations = [
        decision("approve", "Approve", ApprovalStatus.APPROVED),
        decision(
            "revise",
            "Request revision",
            ApprovalStatus.REVISION_REQUESTED,
            applies=lambda approval: approval.status == ApprovalStatus.PENDING and bool(approval.requested_by_agent_id),
        ),
        decision(
            "reject",
            "Reject",
            ApprovalStatus.REJECTED,
            explanation="Rejecting a hire terminates that agent.",
            is_drastic=True,
        ),
    ]
    list_display = ["title", "type", "state", "asked_by", "created", "company"]
    list_select_related = ["company", "requested_by_agent", "requested_by_user"]
    list_filter = [BY_COMPANY, filter_by("status", ApprovalStatus.choices), filter_by("type", ApprovalType.choices)]
    fields = ["type", "state", "asked_by", "created", "details", "linked_tasks", "decided_by", "decision_note"]

    def details(self, approval: Approval) -> str:
        return as_lines(facts_of(approval))

    def linked_tasks(self, approval: Approval) -> str:
        tasks = approval.tasks.select_related("company").order_by("number")
        return format_html_join(", ", "{}", ([link(task.get_absolute_url(), task)] for task in tasks)) or NOTHING

    def links(self, row: Approval) -> dict[str, str]:
        return super().links(row) | {"History": history_url(row)}


class ByCurrentStatus(Filter):
    """As `Question.current_status` has it."""

    title = parameter_name = column = "status"

    def options(self, request: HttpRequest) -> Options:
        return list(QuestionStatus.choices)

    def narrow(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        lapsed = Q(status=QuestionStatus.PENDING, task__status__in=CLOSED)
        return rows.filter(lapsed) if value == QuestionStatus.EXPIRED else rows.filter(status=value).exclude(lapsed)


class Reason(Confirmation):
    reason = forms.CharField(required=False, max_length=4000, widget=forms.Textarea({"rows": 3}))


def is_open(question: Question) -> bool:
    return question.current_status == QuestionStatus.PENDING


@admin.register(Question)
class QuestionAdmin(RequestAdmin):
    summary = "What agents have asked in tasks' threads. Those with options are answered there."
    operations = [
        Operation(
            "confirm",
            "Confirm",
            "confirmed",
            lambda actor, row: questions.accept(actor=actor, task_id=row.task_id, question_id=row.id),
            applies=lambda row: is_open(row) and row.kind == QuestionKind.CONFIRMATION,
            form=Confirmation,
        ),
        Operation(
            "decline",
            "Decline",
            "declined",
            lambda actor, row, reason: questions.reject(
                actor=actor, task_id=row.task_id, question_id=row.id, reason=reason
            ),
            applies=is_open,
            form=Reason,
        ),
    ]
    list_display = ["title", "task", "kind", "state", "asked_by", "created", "company"]
    list_select_related = ["company", "task", "requested_by_agent", "requested_by_user"]
    list_filter = [BY_COMPANY, ByCurrentStatus, filter_by("kind", QuestionKind.choices)]
    fields = ["task", "kind", "state", "asked_by", "created", "asked", "answer", "decided_by"]

    @admin.display(description="status")
    def state(self, row: Question) -> str:
        return badge(row.current_status, QuestionStatus(row.current_status).label)

    def asked(self, question: Question) -> str:
        return as_lines(list(flattened({"summary": question.summary, **question.payload, "version": None}, [])))

    def answer(self, question: Question) -> str:
        return as_lines(list(flattened({**(question.result or {}), "version": None}, [])))
