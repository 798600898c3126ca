"""Which tasks a model's run may work on, and in which directories.

The agent checks out a task itself, so the server cannot know which task a run will hold. The server prepares a
workspace for the first task in the inbox. Another agent may take an offered task first, so after an offered task a few
more are prepared.
"""

import contextlib
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

from agents.actor import Actor
from paperclip.adapters.run_context import RunContext
from paperclip.lib.db.connections import release_connection
from paperclip.sandbox.access import Access
from paperclip.sandbox.commands import POLL_SEC
from paperclip.skills.files import install_skills
from paperclip.workspaces.directories import Workspace, agent_directory
from paperclip.workspaces.worktrees import task_workspace
from tasks.models import Mention, Task
from tasks.queries.inbox import TAKING_ACTIONS, InboxItem, action_of, show_inbox

MAX_CHOICES = 5


@dataclass(frozen=True)
class RunPlan:
    inbox: list[InboxItem]
    workspaces: dict[uuid.UUID, Workspace]  # by id, for the tasks that this run may take, in inbox order
    cwd: Path
    skills: Path | None = None
    env: dict[str, str] = field(default_factory=dict)  # the project's variables, and git's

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
    """Return the tasks that the run may take: all up to and including the first that nobody else can take."""
    work = [item for item in inbox if action_of(item) != "reply"][:MAX_CHOICES]
    return work[: next((index + 1 for index, item in enumerate(work) if not is_offer(item)), None)]


@contextlib.contextmanager
def planned_run(context: RunContext) -> Iterator[RunPlan]:
    inbox, home = show_inbox(Actor(agent=context.agent, run=context.run)), agent_directory(context.agent)
    choices = choices_in(inbox)
    workspaces = {item.id: project_workspace(context, item) or Workspace(home) for item in choices}
    cwd = home
    if choices:
        first, workspace = choices[0], workspaces[choices[0].id]
        # A run never starts inside a worktree that another agent may be using.
        may_be_in_use = is_offer(first) or action_of(first) == "unblock"
        cwd = home if workspace.branch and may_be_in_use else workspace.directory
    yield RunPlan(inbox, workspaces, cwd, install_skills(context.agent))


def project_workspace(context: RunContext, item: InboxItem) -> Workspace | None:
    task = Task.objects.select_related("project").filter(id=item.id, project__workspace_path__gt="").first()
    if task is None or task.project is None:
        return None
    parent = task.parent.identifier if task.parent else None
    release_connection()
    # A git checkout of a large repository takes longer than the run's lease, so another thread does it while this one
    # renews the lease.
    with ThreadPoolExecutor(1) as pool:
        made = pool.submit(task_workspace, task.project, task.identifier, parent)
        while not wait([made], POLL_SEC).done:
            context.check()
    return made.result()


def restore_mentions(context: RunContext) -> None:
    """Mark the run's mentions as not shown. Call it when no model answered, so that a later run shows them."""
    Mention.objects.filter(task__company_id=context.run.company_id, shown_to_run=context.run).update(shown_to_run=None)
