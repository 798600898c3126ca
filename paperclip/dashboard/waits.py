"""What each open task waits for, and why. Every page and list says it in these words.

The task's row says who must act. What keeps them from acting is read live, so it cannot go stale.
"""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Case, F, Func, IntegerField, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import JSONObject
from django.utils import timezone

from agents.actor import person_name
from agents.models import Agent, AgentStatus, CompanyStatus
from goals.queries import Scope
from paperclip.adapters.models import CoolDown
from paperclip.adapters.workers import LaunchRefusals
from paperclip.approvals.models import Approval, ApprovalStatus, Question, QuestionStatus
from paperclip.costs.budgets import budget_usage_text
from paperclip.dashboard.agent_health import cool_downs_of
from paperclip.lib.text import excerpt
from tasks.models import OPEN, Delivery, Party, Status, Task, WaitReason

if TYPE_CHECKING:
    from paperclip.dashboard.viewer import Viewer

MAX_NAMED, LONGEST_TITLE = 3, 80
NEXT_STEPS: dict[str, str] = {
    Status.BACKLOG: "to take it out of the backlog",
    Status.TODO: "to start",
    Status.IN_PROGRESS: "to finish",
    Status.BLOCKED: "to resume",
    Status.IN_REVIEW: "to review",
}


@dataclass(frozen=True)
class Reason:
    text: str
    url: str = ""
    is_markdown: bool = False


@dataclass(frozen=True)
class Wait:
    """It reads “Waits on `party` `step`”. With no reasons, nothing holds the task up but its turn."""

    party: str
    step: str
    reasons: list[Reason]


def related_rows() -> dict[str, tuple[Q, QuerySet[Any], str]]:
    """For each kind of row that a task can wait for: when it can have any, the rows, and the key in their address."""
    task, tasks = OuterRef("id"), Task.objects.filter(status__in=OPEN)
    linked, asking = Q(has_links=True), Q(open_requests__gt=0)
    return {
        "blocker": (linked, tasks.filter(dependents__task=task), "identifier"),
        "subtask": (linked & Q(ready=False) & ~Q(status=Status.BACKLOG), tasks.filter(parent=task), "identifier"),
        "question": (asking, Question.objects.filter(task=task, status=QuestionStatus.PENDING), "id"),
        "approval": (asking, Approval.objects.filter(tasks=task, status=ApprovalStatus.PENDING), "id"),
    }


def read_related(task_ids: Iterable[uuid.UUID]) -> dict[uuid.UUID, dict[str, Any]]:
    """Read the first rows of each kind, and how many there are, for all these tasks in one query."""
    columns = {}
    for kind, (applies, rows, key) in related_rows().items():
        first = rows.order_by("created_at", "id").values(row=JSONObject(key=key, title="title"))[:MAX_NAMED]
        count = rows.values(count=Func(F("id"), function="COUNT", output_field=IntegerField()))
        columns[f"{kind}_rows"] = Case(When(applies, then=ArraySubquery(first)))
        columns[f"{kind}_count"] = Case(When(applies, then=Subquery(count)), default=0)
    return {row["id"]: dict(row) for row in Task.objects.filter(id__in=task_ids).values("id", **columns)}


class Waits:
    """Explains the tasks of one page. It reads for all of them at once, when the first is asked about."""

    def __init__(self, viewer: "Viewer") -> None:
        self.viewer = viewer
        self.unread: set[uuid.UUID] = set()
        self.related: dict[uuid.UUID, dict[str, Any]] = {}
        self.failures: dict[uuid.UUID, str] = {}
        self.cool_downs: dict[uuid.UUID, CoolDown] = {}
        self.launch_refusals = LaunchRefusals()

    def expect(self, tasks: Iterable[Task]) -> None:
        self.unread |= {task.id for task in tasks if not task.is_closed}

    def of(self, task: Task) -> Wait | None:
        if task.is_closed:
            return None
        if task.id not in self.related:
            self.related |= read_related(self.unread | {task.id})
            self.unread = set()
            self.failures, self.cool_downs = self.viewer.failing_agents, cool_downs_of(self.viewer.agents)
        reasons = [*stated_reason(task), *self.awaited_rows(task), *self.obstacles(task)]
        return Wait(self.party(task), next_step(task), reasons)

    def party(self, task: Task) -> str:
        if task.waiting_on == Party.TASKS:
            return "other tasks"
        if task.waiting_on == Party.SYSTEM:
            return "its pull request" if task.has_open_pull_request else "Paperclip"
        if task.waiting_on == Party.USER and task.assignee_user and task.assignee_user != self.viewer.user:
            return person_name(task.assignee_user)
        return str(task.waiting_agent or "whoever takes it") if task.waiting_on == Party.AGENT else self.viewer.you

    def awaited_rows(self, task: Task) -> Iterator[Reason]:
        related = self.related[task.id]
        for kind in ("blocker", "subtask", "question", "approval"):
            for row in related[f"{kind}_rows"] or []:
                yield self.awaited_row(task, kind, row["key"], excerpt(row["title"], LONGEST_TITLE))
            if (more := related[f"{kind}_count"] - MAX_NAMED) > 0:
                yield Reason(f"And {more:,} more {kind}{'s' * (more > 1)}")

    def awaited_row(self, task: Task, kind: str, key: str, title: str) -> Reason:
        if kind == "question":
            return Reason(f"Question: {title}", f"{task.get_absolute_url()}#question-{key}")
        if kind == "approval":
            return Reason(f"Approval: {title}", self.viewer.url("approval", key))
        return Reason(f"{kind.capitalize()}: {key} {title}", self.viewer.url("task", key))

    def obstacles(self, task: Task) -> Iterator[Reason]:
        """Yield what keeps the agents that could act on the task from running. `heartbeats.admission` decides that."""
        viewer, company = self.viewer, self.viewer.company
        taker_ids = [task.assignee_agent_id] if task.assignee_agent_id else task.offered_to_ids
        takers = [viewer.agents[pk] for pk in taker_ids if task.ready and not task.assignee_user_id]
        helper = task.waiting_agent if task.is_escalated else None
        if task.waiting_on == Party.SYSTEM and company.status != CompanyStatus.ACTIVE:
            yield Reason(f"{company} is {company.status}, so nothing is checked or landed.", viewer.url("settings"))
        if task.checkout_run_id or not (takers or helper):
            return
        if company.status != CompanyStatus.ACTIVE:
            yield Reason(f"{company} is {company.status}, so no agent runs.", viewer.url("settings"))
        # A project's budget stops work, but neither reviews nor answers.
        project = viewer.projects.get(task.project_id) if takers and task.project_id else None
        yield from (self.spent_budget(scope) for scope in (company, project) if scope and scope.is_exhausted)
        stopped = [reason for agent in takers if (reason := self.agent_obstacle(agent))]
        if len(stopped) == len(takers):  # One agent that can run is enough for an offer.
            yield from stopped[:MAX_NAMED]
        if helper and helper not in takers and (reason := self.agent_obstacle(helper)):
            yield reason

    def spent_budget(self, scope: Scope) -> Reason:
        text = f"The {scope._meta.model_name} {scope} has used up its monthly budget: {budget_usage_text(scope)}"
        return Reason(text, self.viewer.url("budget", scope.id))

    def agent_obstacle(self, agent: Agent) -> Reason | None:
        if agent.is_exhausted:
            return self.spent_budget(agent)
        state = self.agent_state(agent)
        return Reason(excerpt(f"{agent} {state}".strip()), self.viewer.url("agent", agent.url_key)) if state else None

    def agent_state(self, agent: Agent) -> str:
        if agent.status == AgentStatus.RUNNING:
            return ""
        if agent.status == AgentStatus.ERROR:
            return f"has stopped with an error. {agent.status_note}"
        if not agent.can_run:
            return f"is {agent.get_status_display().lower()}. {agent.status_note}"
        if refusal := self.launch_refusals.of(agent):
            return f"cannot start. {refusal}"
        if limit := self.cool_downs.get(agent.id):
            return f"waits for its provider's limit until {timezone.localtime(limit.until):%Y-%m-%d %H:%M %Z}."
        if failure := self.failures.get(agent.id):
            return f"is failing. {failure}"
        if not (agent.timer_enabled or agent.wake_on_demand or agent.is_external):
            return "runs only when the Board wakes it."
        return ""


def next_step(task: Task) -> str:
    if task.waiting_on == Party.SYSTEM:
        landing = "to be merged" if task.has_open_pull_request else "to land it"
        return "to check it" if task.delivery == Delivery.CHECKS else landing
    if task.is_at_server_gate:
        return f"because its {'check' if task.delivery == Delivery.CHECKS else 'landing'} is held up"
    if task.waiting_on == Party.TASKS:
        return ""
    if task.waits_on_request:
        return "to decide"
    if task.waiting_reason == WaitReason.STALLED:
        return "because it has stalled"
    return "to unblock it" if task.waiting_reason == WaitReason.BLOCKED else NEXT_STEPS[task.status]


def stated_reason(task: Task) -> Iterator[Reason]:
    """Yield the reason of a block or a stall. The server's own reasons give way to the rows that they stand for."""
    if task.blocked_reason and not task.waits_on_request and task.waiting_on != Party.TASKS:
        prefix = "" if task.is_escalated else "It was blocked with: "
        yield Reason(prefix + task.blocked_reason, is_markdown=True)
