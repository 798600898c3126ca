"""What a model's run is for, and where it takes place.

The agent checks out, so the server cannot know which task a run will hold. It prepares for the head of
the inbox. An offered task may go to someone else first, so a few more are prepared behind an offer.
"""

import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from agents.actor import Actor
from paperclip.adapters.run_context import Watch
from paperclip.adapters.supervision import POLL_SEC
from paperclip.lib.db.connections import release_connection
from paperclip.skills.files import install_skills
from paperclip.workspaces.directories import Place, agent_directory
from paperclip.workspaces.worktrees import task_place
from tasks.models import Mention, Task
from tasks.queries.inbox import TAKING_ACTIONS, InboxItem, action_of, show_inbox

MOST_CHOICES = 5


@dataclass(frozen=True)
class Agenda:
    inbox: list[InboxItem]
    places: dict[uuid.UUID, Place]  # of the tasks that this run may take up, in order
    cwd: Path
    skills: Path | None = None

    @property
    def task_id(self) -> uuid.UUID | None:
        return self.inbox[0].id if self.inbox else None

    @property
    def other_directories(self) -> list[Path]:
        return sorted({place.directory for place in self.places.values()} - {self.cwd}) + (
            [self.skills] if self.skills else []
        )

    @property
    def git_paths(self) -> list[Path]:
        return sorted({path for place in self.places.values() for path in place.git_paths if path.exists()})


def is_offer(item: InboxItem) -> bool:
    return action_of(item) in TAKING_ACTIONS and item.assignee_agent_id is None


def choices_in(inbox: list[InboxItem]) -> list[InboxItem]:
    """Up to the first task that nobody else can take."""
    work = [item for item in inbox if action_of(item) != "reply"][:MOST_CHOICES]
    return work[: next((place + 1 for place, item in enumerate(work) if not is_offer(item)), None)]


def prepare_agenda(watch: Watch) -> Agenda:
    inbox, home = show_inbox(Actor(agent=watch.agent, run=watch.run)), agent_directory(watch.agent)
    choices = choices_in(inbox)
    places = {item.id: project_place(watch, item) or Place(home) for item in choices}
    cwd = home
    if choices:
        first, place = choices[0], places[choices[0].id]
        # A run never starts inside a worktree that another agent may be using.
        may_be_anothers = is_offer(first) or action_of(first) == "unblock"
        cwd = home if place.branch and may_be_anothers else place.directory
    return Agenda(inbox, places, cwd, install_skills(watch.agent))


def project_place(watch: Watch, item: InboxItem) -> Place | None:
    task = Task.objects.select_related("project").filter(id=item.id, project__workspace_path__gt="").first()
    if task is None or task.project is None:
        return None
    parent = task.parent.identifier if task.parent else None
    release_connection()
    # Checking out a large repository outlasts the run's lease, which this thread must go on renewing.
    with ThreadPoolExecutor(1) as pool:
        made = pool.submit(task_place, task.project, task.identifier, parent)
        while not wait([made], POLL_SEC).done:
            watch.check()
    return made.result()


def restore_mentions(watch: Watch) -> None:
    """No model answered, so they have not really been shown."""
    Mention.objects.filter(task__company_id=watch.run.company_id, shown_to_run=watch.run).update(shown_to_run=None)
