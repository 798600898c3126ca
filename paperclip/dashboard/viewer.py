"""A Board member looking at a page of one company, with what needs them."""

import uuid
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.actor import Actor, actor_of
from agents.forms.viewer import BaseViewer
from agents.models import UNEMPLOYED, Agent, AgentStatus, Company, PauseReason
from goals.queries import Scope
from paperclip.approvals.models import Approval, ApprovalStatus, ApprovalType, Question
from paperclip.approvals.queries import pending_questions
from paperclip.dashboard.agent_health import failures_of
from paperclip.dashboard.waits import Waits
from paperclip.lib.errors import NotFound
from paperclip.routines.models import Routine, RoutineStatus
from tasks.models import WITH_BOARD, Party, Status, Task
from tasks.queries.code_summary import light_branches

ACTIVE = (Status.TODO, Status.IN_PROGRESS, Status.IN_REVIEW, Status.BLOCKED)
NEED_THE_BOARD = (AgentStatus.ERROR, AgentStatus.PENDING_APPROVAL)
# A task that waits on a request is left out, because the request is shown and counted instead.
WAITS_ON_A_REQUEST = Q(waits_on_request=True)
ROW_FIELDS = (
    *("changes_requested_count", "review_stage", "open_requests", "has_links"),
    *("company", "identifier", "title", "status", "priority", "goal", "parent", "updated_at", "comment_count"),
    *("assignee_agent", "assignee_user", "offered_to_ids", "checkout_run", "blocked_at", "blocked_reason"),
    *("priority_rank", "waiting_on", "waiting_agent", "waiting_reason", "waiting_since", "check_at", "label_ids"),
    *("project", "ready", "waits_on_request", "delivery", "has_branch"),
)


def companies_of(actor: Actor) -> list[Company]:
    return list(actor.scope(Company.objects.order_by("name"), "id"))


class Viewer(BaseViewer):
    def __init__(self, request: HttpRequest, prefix: str) -> None:
        self.companies = companies_of(actor_of(request))
        company = next((company for company in self.companies if company.task_prefix == prefix), None)
        if company is None:
            raise NotFound("company")
        super().__init__(request, company)
        self.version = ""
        self.submitted: Any = None  # This is an action that was refused, or that has a secret to show.

    def render(self, template: str, **context: Any) -> HttpResponse:
        refused = any(form is not None and form.errors for form in (self.submitted, context.get("form")))
        context |= {"viewer": self, "company": self.company, "prefix": self.company.task_prefix}
        return render(self.request, f"dashboard/{template}.html", context, status=422 if refused else 200)

    @property
    def you(self) -> str:
        """What the pages call the Board. It is not “you” for someone who cannot act for it."""
        return "you" if self.is_member else "the Board"

    @property
    def has_repository(self) -> bool:
        return any(project.has_workspace for project in self.projects.values())

    @property
    def waits_on_me(self) -> Q:
        return Q(status__in=ACTIVE) & (WITH_BOARD | Q(waiting_on=Party.USER, assignee_user=self.user))

    @property
    def pending_approvals(self) -> QuerySet[Approval]:
        return Approval.objects.filter(company=self.company, status=ApprovalStatus.PENDING)

    @property
    def pending_questions(self) -> QuerySet[Question]:
        return pending_questions(self.company.id)

    @cached_property
    def stopped_agents(self) -> list[Agent]:
        """The agents that need the Board.

        A proposed hire is left out, because its approval is shown and counted instead.
        """
        stopped = [agent for agent in self.agents.values() if agent.status in NEED_THE_BOARD]
        hires = Approval.objects.filter(type=ApprovalType.HIRE, status__in=Approval.UNDECIDED)
        proposed = set(hires.filter(subject_id__in=[one.id for one in stopped]).values_list("subject_id", flat=True))
        return [agent for agent in stopped if agent.id not in proposed]

    @cached_property
    def failing_agents(self) -> dict[uuid.UUID, str]:
        return failures_of(self.agents.values())

    @cached_property
    def out_of_tokens(self) -> list[Scope]:
        """The budgets that a token limit has stopped. Unlike a limit on money, it opens no approval."""
        paused = [agent for agent in self.agents.values() if agent.pause_reason == PauseReason.BUDGET]
        employed = [agent for agent in paused if agent.status not in UNEMPLOYED]
        scopes: list[Scope] = [self.company, *employed, *self.projects.values()]
        return [scope for scope in scopes if scope.is_out_of_tokens]

    @cached_property
    def scopes(self) -> dict[uuid.UUID, Scope]:
        """All that can have a budget or be approved, by id. Proposed agents come with their settings."""
        pending = [pk for pk, agent in self.agents.items() if agent.status == AgentStatus.PENDING_APPROVAL]
        proposed = Agent.objects.filter(id__in=pending).defer("instructions", "metadata").in_bulk()
        return {self.company.id: self.company, **self.agents, **proposed, **self.projects}

    @cached_property
    def proposed_routines(self) -> list[Routine]:
        proposed = self.company.routines.filter(status=RoutineStatus.PAUSED, proposed_by__isnull=False)
        return list(proposed.select_related("proposed_by").order_by("updated_at"))

    @cached_property
    def needs_me_count(self) -> int:
        tasks = self.company.tasks.filter(self.waits_on_me).exclude(WAITS_ON_A_REQUEST)
        requests = self.pending_approvals.count() + self.pending_questions.count()
        others = len(self.stopped_agents) + len(self.out_of_tokens) + len(self.proposed_routines)
        return tasks.count() + requests + others

    @cached_property
    def waits(self) -> Waits:
        return Waits(self)

    def rows(self, tasks: QuerySet[Task], limit: int) -> list[Task]:
        return self.named(tasks.only(*ROW_FIELDS)[:limit])

    def named(self, tasks: Iterable[Task]) -> list[Task]:
        """Attach the agents, people, goals and branches that the tasks refer to, in a fixed number of queries."""
        rows = list(tasks)
        known: dict[str, dict[uuid.UUID, Any]] = {"assignee_agent": self.agents, "waiting_agent": self.agents}
        for task in rows:
            for field, by_id in (known | {"goal": self.goals}).items():
                if related := by_id.get(getattr(task, f"{field}_id")):
                    setattr(task, field, related)
        prefetch_related_objects([task for task in rows if task.assignee_user_id], "assignee_user")
        prefetch_related_objects([task for task in rows if task.has_branch], light_branches())
        self.waits.expect(rows)
        return rows
