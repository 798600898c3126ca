"""Which tasks a model's run may work on, and in which directories.

The agent checks out a task itself, so the server cannot know which task a run will hold. The server prepares a
workspace for the first task in the inbox. Another agent may take an offered task first, so after an offered task a few
more are prepared.
"""

import contextlib
import itertools
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agents.actor import Actor
from paperclip.adapters.run_context import RunContext
from paperclip.adapters.run_workspaces import RunWorkspaces
from paperclip.sandbox.access import Access
from paperclip.skills.files import install_skills
from paperclip.workspaces.directories import Workspace, agent_directory
from tasks.models import Mention
from tasks.queries.inbox import TAKING_ACTIONS, InboxItem, action_of, show_inbox

MAX_CHOICES = 5


@dataclass(frozen=True)
class RunPlan:
    inbox: list[InboxItem]
    workspaces: dict[uuid.UUID, Workspace]  # by id, for the tasks that this run may take, in inbox order
    cwd: Path
    skills: Path | None = None
    env: dict[str, str] = field(default_factory=dict)  # the project's variables

    @property
    def task_id(self) -> uuid.UUID | None:
        return self.inbox[0].id if self.inbox else None

    @property
    def other_directories(self) -> list[Path]:
        return sorted({workspace.directory for workspace in self.workspaces.values()} - {self.cwd}) + (
            [self.skills] if self.skills else []
        )

    @property
    def access(self) -> Access:
        access = Access(readable=(self.skills,) if self.skills else ())
        for workspace in self.workspaces.values():
            access |= workspace.access
        return access


def is_offer(item: InboxItem) -> bool:
    return action_of(item) in TAKING_ACTIONS and item.assignee_agent_id is None


def choices_in(inbox: list[InboxItem]) -> list[InboxItem]:
    """Return the tasks that the run may take: all up to and including the first that nobody else can take.

    They are of one project, because a run has one project's variables.
    """
    work = [item for item in inbox if action_of(item) != "reply"][:MAX_CHOICES]
    work = list(itertools.takewhile(lambda item: item.project_id == work[0].project_id, work))
    return work[: next((index + 1 for index, item in enumerate(work) if not is_offer(item)), None)]


@contextlib.contextmanager
def planned_run(context: RunContext) -> Iterator[RunPlan]:
    """Prepare the workspaces, and collect their commits afterwards. If one cannot be made, `context.stop` says so."""
    inbox, home = show_inbox(Actor(agent=context.agent, run=context.run)), agent_directory(context.agent)
    choices, workspaces = choices_in(inbox), dict[uuid.UUID, Workspace]()
    with RunWorkspaces(context) as prepared:
        for item in choices:
            if not context.stop:
                workspaces[item.id] = prepared.add(item) or Workspace(home)
        first = next(iter(workspaces.values()), Workspace(home))
        # A run never starts inside a clone that another agent may be using.
        may_be_in_use = first.branch and (is_offer(choices[0]) or action_of(choices[0]) == "unblock")
        yield RunPlan(
            inbox, workspaces, home if may_be_in_use else first.directory, install_skills(context.agent), first.env
        )


def restore_mentions(context: RunContext) -> None:
    """Mark the run's mentions as not shown. Call it when no model answered, so that a later run shows them."""
    Mention.objects.filter(task__company_id=context.run.company_id, shown_to_run=context.run).update(shown_to_run=None)
