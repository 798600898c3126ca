"""The short lists that several pages show."""

import uuid
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, F, Q, QuerySet

from agents.models import Agent, AgentStatus
from paperclip.dashboard.filters import STUCK
from paperclip.dashboard.viewer import ACTIVE, Viewer
from tasks.models import ESCALATED, Status, Task

MAX_SHOWN = 10


@dataclass
class TaskPreview:
    """The first rows of a list, and how many it has."""

    tasks: list[Task]
    count: int

    @property
    def has_more(self) -> bool:
        return self.count > len(self.tasks)


@dataclass
class AgentWorkload:
    """An agent's current task, and the number of its active tasks."""

    agent: Agent
    task: Task | None
    open_count: int


def task_preview(viewer: Viewer, tasks: QuerySet[Task]) -> TaskPreview:
    return TaskPreview(viewer.rows(tasks, MAX_SHOWN), tasks.count())


def stuck_rows(viewer: Viewer, tasks: QuerySet[Task]) -> TaskPreview:
    """Return the stuck tasks. Escalated tasks come before tasks that wait on other tasks."""
    is_escalated = tasks.filter(STUCK).alias(escalated=Q(waiting_reason__in=ESCALATED))
    return task_preview(viewer, is_escalated.order_by("-escalated", "priority_rank", "waiting_since"))


def agent_workloads(viewer: Viewer, tasks: QuerySet[Task]) -> dict[uuid.UUID, AgentWorkload]:
    """Return the workload of every agent that has not been terminated, in the order of the org chart."""
    assigned = tasks.filter(status__in=ACTIVE, assignee_agent__isnull=False)
    counts = dict(assigned.values_list("assignee_agent_id").annotate(count=Count("*")))
    held_first: list[Any] = ["assignee_agent_id", F("checkout_run_id").desc(nulls_last=True), "priority_rank"]
    started = assigned.filter(status=Status.IN_PROGRESS).order_by(*held_first).distinct("assignee_agent_id")
    current = {task.assignee_agent_id: task for task in viewer.rows(started, len(viewer.agents))}
    employed = (agent for agent in viewer.agents.values() if agent.status != AgentStatus.TERMINATED)
    return {agent.id: AgentWorkload(agent, current.get(agent.id), counts.get(agent.id, 0)) for agent in employed}
