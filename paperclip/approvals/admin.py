from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join

from agents.actor import person_name
from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from paperclip.approvals.actions import Decline
from paperclip.approvals.facts import Fact, flattened
from paperclip.approvals.models import Question, QuestionKind, QuestionStatus, Request
from paperclip.lib.admin.cells import NOTHING, badge
from paperclip.lib.admin.filters import Filter, Options, filter_by
from tasks.models import CLOSED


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


class ByCurrentStatus(Filter):
    """Filters by `Question.current_status`, so a pending question on a closed task counts as expired."""

    title = parameter_name = column = "status"

    def options(self, request: HttpRequest) -> Options:
        return list(QuestionStatus.choices)

    def narrow(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        lapsed = Q(status=QuestionStatus.PENDING, task__status__in=CLOSED)
        return rows.filter(lapsed) if value == QuestionStatus.EXPIRED else rows.filter(status=value).exclude(lapsed)


@admin.register(Question)
class QuestionAdmin(RequestAdmin):
    summary = "What agents have asked in tasks' threads. They are answered there."
    buttons = [Decline]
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
