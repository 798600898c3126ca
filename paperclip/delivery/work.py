"""One job's work on a project's repository, under its lease."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from goals.models import Project
from paperclip.delivery.leases import Lease
from paperclip.lib.db.connections import release_connection
from paperclip.lib.errors import Refusal
from paperclip.lib.text import digest
from paperclip.workspaces.mirror import Mirror, Target
from paperclip.workspaces.progress import Stopped, watch
from paperclip.workspaces.repository import Repository
from paperclip.workspaces.sources import Source
from tasks.models import Check, TaskBranch
from tasks.services import gates
from tasks.services.gates import Ticket

T = TypeVar("T")

DECIDING_SETTINGS = (
    *("workspace_path", "repo_url", "workspace_ref", "land", "protected_paths"),
    *("setup_command", "check_command", "private_values", "allowed_domains"),
)
TRY_AGAIN = "Paperclip looks again every minute. To try again now, answer here."


def ticket_of(branch: TaskBranch) -> Ticket:
    return Ticket(branch.task_id, branch.task.delivery, branch.round, branch.lease_id)


def hold(branches: Iterable[TaskBranch], reason: str, *cause: object, check: Check | None = None) -> None:
    """Pass trouble to the Board. It is told again only if the `cause` changes, or with none given, the reason."""
    # Git's errors name times and ports, which differ at each try.
    trouble = digest(*cause or [re.sub(r"\d+", "", reason)])
    for branch in branches:
        gates.hold(ticket_of(branch), f"{reason}\n\n{TRY_AGAIN}", trouble, check)


class Work:
    def __init__(self, lease: Lease, source: Source, repository: Repository) -> None:
        self.lease, self.source, self.mirror = lease, source, Mirror(repository)

    @property
    def project(self) -> Project:
        return self.source.project

    def slowly(self, work: Callable[[], T]) -> T:
        """Do what may take longer than the lease lasts. It makes no query, and raises Stopped if the lease is lost."""
        release_connection()
        return watch(work, on_text=lambda text: None, must_stop=self.lease.must_stop)

    def confirm(self) -> None:
        """Raise Stopped if the lease is lost, or if the project has other settings than when the job began."""
        stored = Project.objects.values_list(*DECIDING_SETTINGS).get(id=self.project.id)
        self.lease.renew()
        if self.lease.must_stop() or stored != tuple(getattr(self.project, name) for name in DECIDING_SETTINGS):
            raise Stopped

    def hold_for(self, refusal: Refusal, branches: Iterable[TaskBranch]) -> None:
        hold(branches, self.source.mask.apply(refusal.message))

    def fetch_target(self) -> Target:
        def fetch() -> Target:
            self.mirror.fetch()
            return self.mirror.target(self.project.workspace_ref)

        return self.slowly(fetch)
