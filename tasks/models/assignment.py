import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User

from agents.models import Agent
from paperclip.lib.errors import Invalid
from tasks.models.limits import MAX_OFFERED
from tasks.models.task import Task

ASSIGNMENT_FIELDS = ("assignee_agent_id", "assignee_user_id", "offered_to_ids")


def including(ids: list[uuid.UUID], *more: uuid.UUID) -> list[uuid.UUID]:
    return list(dict.fromkeys([*ids, *more]))


@dataclass(frozen=True)
class Assignment:
    """Who has a task. At most one of the three fields is set, and with none the task is unassigned."""

    agent: Agent | None = None
    user: User | None = None
    offered: Sequence[Agent] = ()

    @property
    def agents(self) -> Sequence[Agent]:
        return [self.agent] if self.agent else self.offered

    @property
    def is_nobody(self) -> bool:
        return not self.agents and self.user is None

    def apply_to(self, task: Task) -> None:
        if len(self.offered) > MAX_OFFERED:
            raise Invalid("too_many", f"“{task}” can be offered to at most {MAX_OFFERED} agents.")
        task.set(assignee_agent=self.agent, assignee_user=self.user, offered_to_ids=[a.id for a in self.offered])
        if self.agent:
            task.past_assignee_ids = including(task.past_assignee_ids, self.agent.id)
