"""The filters in a page's address."""

import uuid
from datetime import date, datetime, time
from typing import Any

import django_filters
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from agents.models import Activity
from goals.queries import serving_goal
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.db.compiled import AnyOf
from paperclip.lib.forms import Choices
from paperclip.lib.rest.lists import OneOf
from tasks.filters import Priorities
from tasks.models import SERVER_GATES, Delivery, Priority, Status, Task, WaitReason
from tasks.queries.lookup import identifier_in
from tasks.queries.search import matching, newest_matches

NONE = "none"
CAN_STALL = (Status.TODO, Status.IN_PROGRESS, Status.IN_REVIEW)
STUCK = Q(status=Status.BLOCKED) | Q(status__in=CAN_STALL, waiting_reason=WaitReason.STALLED)


class PageFilter(django_filters.FilterSet):
    """An unknown value matches nothing, and the page says why: ignoring it would answer another question."""

    def __init__(self, viewer: Viewer, rows: QuerySet[Any]) -> None:
        super().__init__(viewer.request.GET, rows)
        self.viewer, self.all_rows = viewer, rows
        for name, choices in self.choices().items():
            self.filters[name].extra["choices"] = choices

    def choices(self) -> dict[str, Choices]:
        return {}

    @property
    def rows(self) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.qs if not self.errors else self.all_rows.none()
        return rows

    @property
    def is_active(self) -> bool:
        return any(self.viewer.request.GET.get(name) for name in self.filters)

    def tasks_named(self, text: str) -> QuerySet[Task]:
        """Return the task with this identifier or number, if there is one."""
        company = self.viewer.company
        identifier = identifier_in(text, company.task_prefix)
        return company.tasks.filter(identifier=identifier) if identifier else company.tasks.none()

    def of_task(self, rows: QuerySet[Any], name: str, text: str) -> QuerySet[Any]:
        """The id is read first, so that PostgreSQL can plan for it."""
        return rows.filter(**{f"{name}__in": list(self.tasks_named(text).values_list("id", flat=True))})


def everyone(viewer: Viewer) -> Choices:
    """Return all assignees as choices. Former agents are included, because their work remains."""
    return list((dict(viewer.assignee_choices) | {str(pk): agent.name for pk, agent in viewer.agents.items()}).items())


class GoalFilter(PageFilter):
    goal = django_filters.ChoiceFilter(method="serving", label="Goal", empty_label="All goals")

    def choices(self) -> dict[str, Choices]:
        return {"goal": [*self.viewer.goal_choices, (NONE, "No goal")]}

    @property
    def has_goal(self) -> bool:
        return self.viewer.request.GET.get("goal", "") not in ("", NONE)

    def serving(self, rows: QuerySet[Any], name: str, goal: str) -> QuerySet[Any]:
        """Filter tasks or costs by a goal and its sub-goals."""
        return rows.filter(goal=None) if goal == NONE else serving_goal(rows, uuid.UUID(goal))


class TaskFilter(GoalFilter):
    status = OneOf(choices=Status.choices, label="Status")
    priority = Priorities(choices=Priority.choices, label="Priority")
    assignee = OneOf(method="assigned_to", label="Assignee")
    project = OneOf("project_id", label="Project")
    label = OneOf(method="labelled", label="Label")
    delivery = OneOf(method="delivered", choices=Delivery.choices, label="Delivery")
    billing_code = django_filters.CharFilter(method="billed_to", label="Billing code", max_length=200)
    parent = django_filters.CharFilter("parent_id", method="of_task", label="Subtasks of", max_length=24)
    waiting = django_filters.ChoiceFilter(
        method="waiting_for", label="Waiting", choices=[("you", "Waits on you"), ("stuck", "Blocked or stalled")]
    )
    # This filter is last, because it searches the rows that the other filters leave.
    q = django_filters.CharFilter(method="search", label="Search", max_length=500)

    is_quick = False  # Whether a search may stop at the newest matches.
    is_cut = False  # Whether the search did stop there.
    named: Task | None = None  # The task whose identifier or number was searched for.

    def choices(self) -> dict[str, Choices]:
        assignees = [*everyone(self.viewer), (NONE, "Nobody")]
        labels = [(str(pk), label.name) for pk, label in self.viewer.labels.items()]
        return super().choices() | {"assignee": assignees, "label": labels, "project": self.viewer.project_choices}

    def search(self, tasks: QuerySet[Task], name: str, text: str) -> QuerySet[Task]:
        if self.is_quick:
            found, self.is_cut = newest_matches(tasks, text)
        else:
            found = matching(tasks, text)
        self.named = (tasks & self.tasks_named(text)).only("status").first()
        # A quick search can stop before it reaches an old task, which must still be found by its number.
        return found | tasks.filter(id=self.named.id) if self.named else found

    def billed_to(self, tasks: QuerySet[Task], name: str, code: str) -> QuerySet[Task]:
        """Ignore case. The spellings in use come from the small index of codes, which then also finds the rows."""
        alike = Task.objects.exclude(billing_code="").filter(billing_code__iexact=code)
        return tasks.filter(billing_code__in=list(alike.values_list("billing_code", flat=True).distinct()))

    def delivered(self, tasks: QuerySet[Task], name: str, stages: list[str]) -> QuerySet[Task]:
        """The status follows from the stage, and lets PostgreSQL use an index."""
        is_open = [stage in (*SERVER_GATES, Delivery.REVIEW) for stage in stages]
        return tasks.filter(
            delivery__in=stages, status__in={Status.IN_REVIEW if one else Status.DONE for one in is_open}
        )

    def labelled(self, tasks: QuerySet[Task], name: str, refs: list[str]) -> QuerySet[Task]:
        return tasks.filter(label_ids__overlap=[uuid.UUID(ref) for ref in refs])

    def assigned_to(self, tasks: QuerySet[Task], name: str, refs: list[str]) -> QuerySet[Task]:
        agents = Q(assignee_agent__in=[ref for ref in refs if ref != NONE and not ref.isdigit()])
        people = Q(assignee_user__in=[ref for ref in refs if ref.isdigit()])
        return tasks.filter(agents | people | (Q(assignee_agent=None, assignee_user=None) if NONE in refs else Q()))

    def waiting_for(self, tasks: QuerySet[Task], name: str, whom: str) -> QuerySet[Task]:
        if whom != "you":
            return tasks.filter(STUCK)
        # A task can have a question for the Board while a run or a reviewer has it.
        asking = list(self.viewer.pending_questions.values_list("task_id", flat=True))
        return tasks.filter(self.viewer.waits_on_me | Q(id__in=asking))


class ActivityFilter(PageFilter):
    ABOUT = [
        ("issue", "Tasks"),
        ("agent", "Agents"),
        ("goal", "Goals"),
        ("project", "Projects"),
        ("approval", "Approvals"),
        ("routine", "Routines"),
        ("company", "Company"),
    ]

    by = django_filters.ChoiceFilter(method="done_by", label="By")
    about = django_filters.ChoiceFilter("entity_type", choices=ABOUT, label="About")
    moved_to = OneOf("to_status", choices=Status.choices, label="Moved to")
    task = django_filters.CharFilter("entity_id", method="of_task", label="Task", max_length=24)
    day = django_filters.DateFilter(method="on_day", label="Day")
    before = django_filters.NumberFilter("id", lookup_expr="lt", decimal_places=0, min_value=0, max_value=2**62)

    def choices(self) -> dict[str, Choices]:
        return {"by": [*everyone(self.viewer), ("system", "Paperclip")]}

    def done_by(self, rows: QuerySet[Activity], name: str, ref: str) -> QuerySet[Activity]:
        if ref == "system":
            return rows.filter(agent=None, user=None)
        return rows.filter(user_id=int(ref)) if ref.isdigit() else rows.filter(agent_id=uuid.UUID(ref))

    def on_day(self, rows: QuerySet[Activity], name: str, day: date) -> QuerySet[Activity]:
        start, end = (timezone.make_aware(datetime.combine(day, moment)) for moment in (time.min, time.max))
        # The day's ids are found first. Otherwise PostgreSQL would read backwards through all later days.
        return rows.filter(AnyOf(F("id"), ArraySubquery(rows.filter(created_at__range=(start, end)).values("id"))))
