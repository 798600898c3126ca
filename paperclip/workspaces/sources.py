"""A project's repository as a worker uses it, and where in it a task starts and lands."""

import contextlib
from dataclasses import dataclass, field
from typing import Self

from goals.models import Project
from paperclip.secrets.keyring import Keyring
from paperclip.secrets.masking import Mask
from paperclip.workspaces.mirror import Mirror, Target
from paperclip.workspaces.progress import Stopped, WorkspaceError, note
from paperclip.workspaces.repository import Repository, repository_of
from tasks.models.branches import branch_of
from tasks.queries.lineage import Lineage


@dataclass(frozen=True)
class Source:
    """A project with its private values, read beforehand so that the work on its repository makes no query."""

    project: Project
    env: dict[str, str] = field(repr=False)
    token: str = field(repr=False)
    mask: Mask

    @classmethod
    def of(cls, project: Project) -> Self:
        keyring = Keyring(project)
        return cls(project, keyring.values("env"), keyring.values("repository").get("token", ""), keyring.mask(""))

    def repository(self) -> Repository | None:
        return repository_of(self.project, self.token)


def fetch_target(mirror: Mirror, ref: str) -> Target:
    """While the repository cannot be reached, work goes on from what was last fetched."""
    try:
        mirror.fetch()
    except Stopped:
        raise
    except WorkspaceError as error:
        with contextlib.suppress(WorkspaceError):
            target = mirror.target(ref, is_reachable=False)
            note(f"{error.message} Going on with what was fetched before.")
            return target
        raise
    return mirror.target(ref)


def destination_of(mirror: Mirror, lineage: Lineage, target: Target) -> Target:
    """Return the branch that the task lands on. A parent's may not exist yet, and is then where it would start."""
    if not lineage.parents:
        return target
    tips = (mirror.tip(branch_of(parent)) for parent in lineage.parents)
    return Target(branch_of(lineage.parents[0]), next(filter(None, tips), target.commit))
