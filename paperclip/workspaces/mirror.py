"""The server's own copy of a repository. Clones borrow its objects, so none is ever removed, and agents only read it.

Its branches and tags are the repository's, as last fetched. Its other refs keep what only the server has.
"""

import contextlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from django.conf import settings

from paperclip.sandbox.scratch import remove_tree
from paperclip.workspaces.git import GIT_TIMEOUT_SEC, GitError, ask_git, git, git_bytes, text_of
from paperclip.workspaces.progress import WorkspaceError, wait_for_lock
from paperclip.workspaces.repository import Repository
from tasks.models.branches import TASK_BRANCHES

OLDEST_GIT = "2.38"
COMMIT_ID = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
SHA1_LENGTH = 40
MAX_PACKS = 50
USAGE_ERROR = 129
STALE_LOCK_SEC = 60


def mirrors_root() -> Path:
    return settings.DATA_DIR / "mirrors"


@dataclass(frozen=True)
class Target:
    branch: str  # empty if the project names a tag or a commit
    commit: str


class MergeConflict(Exception):
    def __init__(self, files: list[str]) -> None:
        self.files = files


def remote_head(repository: Repository, timeout_sec: float = GIT_TIMEOUT_SEC) -> Target:
    """Return the repository's default branch, which for a local one is the branch that is checked out."""
    listed = text_of(repository.talk(Path("/"), "ls-remote", "--symref", "--", "{}", "HEAD", timeout_sec=timeout_sec))
    branch, commit = re.search(r"(?m)^ref: refs/heads/(\S+)\tHEAD$", listed), re.search(r"(?m)^(\w+)\tHEAD$", listed)
    return Target(branch[1] if branch else "", commit[1] if commit else "")


@dataclass(frozen=True)
class Mirror:
    repository: Repository

    @property
    def path(self) -> Path:
        return mirrors_root() / f"{self.repository.key}.git"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with wait_for_lock(self.path.with_suffix(".lock")):
            yield

    def git(self, *arguments: str) -> str:
        return git(self.path, *arguments)

    def commit(self, name: str) -> str:
        """Return the id of the commit, or "" if there is none of that name."""
        return ask_git(self.path, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}") or ""

    def tip(self, branch: str) -> str:
        return self.commit(f"refs/heads/{branch}")

    def contains(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or ask_git(self.path, "merge-base", "--is-ancestor", ancestor, commit) is not None

    def bases(self, one: str, other: str) -> list[str]:
        """Return the last commits that both have. There are several only after merges in both directions."""
        return (ask_git(self.path, "merge-base", "--all", one, other) or "").split()

    def changed_paths(self, old: str, new: str) -> set[str]:
        return set(self.git("diff", "--name-only", "--no-renames", "-z", old, new).split("\0")) - {""}

    def first_with(self, tip: str, commit: str) -> str:
        """Return the oldest commit on a branch's own line that has `commit`, which is where that landed."""
        line = self.git("rev-list", "--first-parent", f"{commit}..{tip}").split()
        later = set(self.git("rev-list", "--ancestry-path", f"{commit}..{tip}").split())
        oldest = next((one for one in reversed(line) if one in later), commit)
        return commit if self.commit(f"{oldest}^") == commit else oldest

    def fetch(self, *refspecs: str) -> None:
        """Bring the branches and tags up to date."""
        with self.locked():
            if not self.path.exists():
                self.create()
            everything = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            options = ("--quiet", "--prune", "--update-shallow", "--no-write-fetch-head", "--recurse-submodules=no")
            try:
                self.repository.talk(self.path, "fetch", *options, "--", "{}", *(refspecs or everything))
            except GitError as error:
                remove_stale_locks(self.path)
                raise WorkspaceError(f"Could not fetch from {self.repository}: {error.cause}") from error

    def create(self) -> None:
        try:
            head = remote_head(self.repository)
        except GitError as error:
            raise WorkspaceError(f"Could not fetch from {self.repository}: {error.cause}") from error
        remove_tree(draft := self.path.with_suffix(".new"))
        hashes = "sha256" if len(head.commit) > SHA1_LENGTH else "sha1"
        git(mirrors_root(), "init", "--quiet", "--bare", "--template=", f"--object-format={hashes}", draft.name)
        git(draft, "config", "remote.origin.url", self.repository.location)  # Git LFS finds its server from this.
        draft.rename(self.path)

    def target(self, ref: str, *, is_reachable: bool = True) -> Target:
        """Return what a project's `repoRef` names. Call it after `fetch`."""
        if not ref and is_reachable:
            head = remote_head(self.repository)
            # A person who looks at a task's branch in their checkout does not mean other tasks to start from it.
            if head.branch and not head.branch.startswith(TASK_BRANCHES):
                self.git("symbolic-ref", "HEAD", f"refs/heads/{head.branch}")
            elif not self.commit("HEAD"):
                ref = head.commit
        branch = ref.removeprefix("refs/heads/") or self.git("symbolic-ref", "--short", "HEAD")
        if commit := self.tip(branch):
            return Target(branch, commit)
        if ref and is_reachable and not self.commit(ref):
            # It may be a commit on no branch, or a name such as origin/main in a local repository.
            with contextlib.suppress(WorkspaceError):
                self.fetch(f"+{ref}:refs/named/{ref}")
        if commit := ref and (self.commit(f"refs/named/{ref}") or self.commit(ref)):
            return Target("", commit)
        raise WorkspaceError(
            f"The repository at {self.repository} has no commit “{ref or 'HEAD'}” to start a branch from."
        )

    def merge(self, ours: str, theirs: str, message: str) -> str:
        """Return a commit that has both, which is one of them where that is enough. Raises MergeConflict."""
        if self.contains(ours, theirs):
            return ours
        if self.contains(theirs, ours):
            return theirs
        try:
            merged = git_bytes(
                self.path, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs
            )
        except GitError as error:
            if error.returncode == 1 and error.output:
                raise MergeConflict([name for name in text_of(error.output).split("\0")[1:] if name]) from error
            if error.returncode == USAGE_ERROR:
                raise WorkspaceError(f"Merging needs git {OLDEST_GIT} or newer on the worker's machine.") from error
            raise
        return self.git("commit-tree", "-p", ours, "-p", theirs, "-m", message, text_of(merged).partition("\0")[0])

    def add_pack(self, pack: IO[bytes], commit: str) -> None:
        """Take in objects from an agent, after the checks that a server makes on a push."""
        git_bytes(self.path, "index-pack", "--strict", "--stdin", stdin=pack)
        self.git("rev-list", "--objects", "--quiet", f"{commit}^{{commit}}", "--not", "--all")

    def keep(self, name: str, commit: str) -> None:
        """Point one of the server's refs at a commit. Its log names every commit that it has pointed at."""
        try:
            self.git("update-ref", "--create-reflog", f"refs/{name}", commit)
        except GitError as error:
            # A plain GitError would be taken for damage to the clone that the commit came from.
            remove_stale_locks(self.path)
            raise WorkspaceError(f"Could not store a commit in {self.path}: {error.cause}") from error

    def push(self, branch: str, commit: str, expected: str) -> None:
        """Move the repository's branch, if it is still at `expected`. For either commit, "" means no branch."""
        ref = f"refs/heads/{branch}"
        options = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        self.repository.talk(
            self.path, "push", *options, f"--force-with-lease={ref}:{expected}", "--", "{}", f"{commit}:{ref}"
        )
        with self.locked():
            self.git("update-ref", *((ref, commit) if commit else ("-d", ref)))


def remove_stale_locks(path: Path) -> None:
    """A git that was killed leaves them, and nothing could then move those refs again. Others are held briefly."""
    for lock in [*path.glob("*.lock"), *path.glob("refs/**/*.lock")]:
        with contextlib.suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > STALE_LOCK_SEC:
                lock.unlink()


def repack(path: Path) -> None:
    """Each run adds a pack, and git slows down with many. This joins them, and keeps unreachable objects too."""
    if len(list(path.glob("objects/pack/*.pack"))) > MAX_PACKS:
        with wait_for_lock(path.with_suffix(".lock")):
            git(path, "repack", "-a", "-d", "--keep-unreachable", "--quiet")
