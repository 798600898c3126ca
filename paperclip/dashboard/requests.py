"""Approvals and questions, as the pages list them and as a question's form offers them."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Prefetch, QuerySet

from paperclip.approvals.actions import answer_field
from paperclip.approvals.models import Approval, Question, QuestionKind
from paperclip.dashboard.viewer import Viewer
from tasks.models import Task

MAX_WAITING = 10


@dataclass
class WaitingRequests:
    """The requests that have waited longest, and how many there are."""

    approvals: list[Approval]
    questions: list[Question]
    approval_count: int
    question_count: int

    @property
    def count(self) -> int:
        return self.approval_count + self.question_count


def waiting_requests(viewer: Viewer, tasks: QuerySet[Task] | None) -> WaitingRequests:
    """Return the pending requests. With `tasks`, return only the requests that one of those tasks waits on."""
    approvals, questions = viewer.pending_approvals, viewer.pending_questions
    if tasks is not None:
        approvals = approvals.filter(id__in=Approval.tasks.through.objects.filter(task__in=tasks).values("approval_id"))
        questions = questions.filter(task__in=tasks)
    asked = questions.select_related("task__company", "requested_by_agent", "requested_by_user").order_by("id")
    return WaitingRequests(
        list(for_rows(approvals).order_by("id")[:MAX_WAITING]),
        list(asked[:MAX_WAITING]),
        approvals.count(),
        questions.count(),
    )


def for_rows(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    tasks = Prefetch("tasks", Task.objects.only("identifier", "title").order_by("number"))
    return approvals.select_related("company", "requested_by_agent", "requested_by_user").prefetch_related(tasks)


@dataclass
class Option:
    value: str
    label: str
    hint: str | None
    details: str | None = None


@dataclass
class OptionGroup:
    """One set of tick boxes or radio buttons."""

    name: str
    legend: str
    hint: str | None
    options: list[Option]
    chosen: list[str]
    is_single: bool = False
    takes_text: bool = False
    text: str = ""


def option_groups(viewer: Viewer, question: Question) -> list[OptionGroup]:
    payload = question.payload
    if question.kind == QuestionKind.CHECKBOXES:
        chosen = payload["defaultSelectedOptionIds"]
        return [OptionGroup("selected", how_many(payload), None, options_of(payload), chosen)]
    if question.kind == QuestionKind.SUGGESTED_TASKS:
        drafts = suggested(viewer, payload["tasks"])
        return [OptionGroup("selected", "Subtasks to create", None, drafts, [draft.value for draft in drafts])]
    return [
        OptionGroup(
            answer_field(position),
            asked["prompt"] + ("" if asked["required"] else " (optional)"),
            asked["helpText"],
            options_of(asked),
            chosen=[],
            is_single=asked["selectionMode"] == "single",
            takes_text=True,
        )
        for position, asked in enumerate(payload.get("questions", []))
    ]


def options_of(asked: dict[str, Any]) -> list[Option]:
    return [Option(option["id"], option["label"], option["description"]) for option in asked["options"]]


def how_many(payload: dict[str, Any]) -> str:
    fewest, most = payload["minSelected"], payload["maxSelected"]
    if most:
        return (
            f"Choose {most}" if fewest == most else f"Choose {fewest} to {most}" if fewest else f"Choose up to {most}"
        )
    return f"Choose at least {fewest}" if fewest else "Choose any"


def suggested(viewer: Viewer, drafts: list[dict[str, Any]]) -> list[Option]:
    """Return the suggested tasks as options.

    They are created in the Board's name, so each shows all that it would set.
    """
    names = {str(pk): agent.name for pk, agent in viewer.agents.items()}
    titles = {draft["clientKey"]: draft["title"] for draft in drafts}

    def hint(draft: dict[str, Any]) -> str:
        parts: list[Any] = [
            f"For {names.get(draft['assigneeAgentId'], 'an unknown agent')}"
            if draft["assigneeAgentId"]
            else "Unassigned",
            draft["priority"] and f"{draft['priority']} priority",
            draft["parentClientKey"] in titles and f"part of “{titles[draft['parentClientKey']]}”",
            draft["billingCode"] and f"billed to {draft['billingCode']}",
        ]
        return ", ".join(filter(None, parts))

    return [Option(draft["clientKey"], draft["title"], hint(draft), draft["description"]) for draft in drafts]
