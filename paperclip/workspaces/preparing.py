"""Gets a task's workspace ready for a run."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from django.conf import settings

from goals.models import Project
from paperclip.sandbox.access import Access
from paperclip.sandbox.scratch import remove_tree
from paperclip.secrets.keyring import Keyring
from paperclip.secrets.masking import Mask
from paperclip.stack import locks
from paperclip.workspaces.carry_over import carry_over, old_worktree
from paperclip.workspaces.checkouts import check_out
from paperclip.workspaces.clones import Clone, Record
from paperclip.workspaces.collecting import collect
from paperclip.workspaces.copied_files import copy_files
from paperclip.workspaces.directories import Workspace, existing
from paperclip.workspaces.git import text_of
from paperclip.workspaces.mirror import Mirror, Target
from paperclip.workspaces.progress import Stopped, WorkspaceError, note, wait_for_lock
from paperclip.workspaces.repository import Repository, repository_of
from paperclip.workspaces.setup import cache_home, cache_variables, run_setup

# It moves the branch forward to $1 if git accepts that, and prints the branch's commit.
FAST_FORWARD = """
git fetch --quiet --prune --recurse-submodules=no origin >&2 || :
if [ -n "$1" ] && [ "$(git symbolic-ref --quiet HEAD)" = "refs/heads/$branch" ]; then
    git merge --quiet --ff-only "$1" >&2 || :
fi
git rev-parse --verify --quiet "refs/heads/$branch" || :
"""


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


def latest_commit(clone: Clone) -> str:
    """Return the newest work on a task, or "". Its run may still be going on, so its clone is collected first."""
    if clone.load().exists and not clone.record.is_collected:
        with clone.lock(), contextlib.suppress(WorkspaceError):
            collect(clone)
    return newest_known(clone)


def newest_known(clone: Clone) -> str:
    """The mirror may have commits that could not be pushed, and the repository some that another has pushed."""
    mirror = clone.mirror
    published, collected = mirror.tip(clone.branch), mirror.commit(f"refs/collected/{clone.identifier}")
    return collected if collected and (not published or mirror.contains(collected, published)) else published


def prepare_workspace(
    source: Source, identifier: str, parent: str | None, held: contextlib.ExitStack
) -> tuple[Workspace, Clone | None]:
    """Make the task's clone, or bring it up to date. It is not deleted until `held` is closed."""
    project, repository = source.project, source.repository()
    if repository is None:
        directory = existing(project.workspace_path, f"project {project}")
        return Workspace(directory, access=Access(write_paths=(directory,)), env=source.env), None
    clone = Clone(repository, identifier)
    held.enter_context(wait_for_lock(clone.file("use"), locks.SHARED))
    target = fetch_target(clone.mirror, project.workspace_ref)
    start = (parent and latest_commit(Clone(repository, parent))) or target.commit
    home = cache_home(project.id)
    with clone.lock():
        if not clone.exists and (tree := old_worktree(clone)):
            carry_over(clone, tree, start)
        if clone.exists:
            refresh(clone, start)
        else:
            create(clone, start, target, project.copy_files)
        directory = clone.path / repository.folder
        if project.setup_command.strip() and clone.record.setup_command != project.setup_command:
            run_setup(project.setup_command, directory, home, source.env, clone.access)
            clone.record.setup_command = project.setup_command
        clone.record.is_collected = clone.record.is_trimmed = False
        clone.save()
    return Workspace(
        directory, clone.branch, clone.access | Access(writable=(home,)), cache_variables(home) | source.env
    ), clone


def create(clone: Clone, start: str, target: Target, copied: list[str]) -> None:
    mirror, earlier, clone.record = clone.mirror, clone.record, Record()
    if (clone.path / ".git").is_dir():
        # The server stopped after it made the clone, or its record was deleted.
        mirrors = [mirror.path]
    else:
        head = newest_known(clone) or start
        remove_tree(draft := Path(f"{clone.path}.new"))
        note(f"Cloning {clone.repository} for {clone.identifier}")
        mirrors = check_out(mirror, draft, head, trusted=target.commit, branch=clone.branch)
        copy_files(clone.repository, copied, draft)
        draft.rename(clone.path)
    path, *borrowed = (str(one.relative_to(settings.DATA_DIR)) for one in (clone.path, *mirrors))
    clone.record = Record(path, borrowed, start, earlier.published, earlier.pushed_by_others)
    clone.save()


def refresh(clone: Clone, start: str) -> None:
    """Take in what others have pushed to the branch. A branch with no work on it yet follows its base."""
    record, pushed = clone.record, clone.mirror.tip(clone.branch)
    wanted = pushed or (start if start != record.start else "")
    if text_of(clone.run(FAST_FORWARD, wanted)) == start:
        record.start = start
