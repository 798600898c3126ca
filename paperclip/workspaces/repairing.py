"""Mends a clone that its agent, or a crash, has left in a state in which git cannot work. No file is lost."""

import contextlib
import tempfile
from pathlib import Path

from paperclip.sandbox.links import UnsafePath, open_file
from paperclip.sandbox.scratch import remove_tree
from paperclip.workspaces.checkouts import check_out
from paperclip.workspaces.clones import Clone
from paperclip.workspaces.collecting import Collected, collect, newest_known
from paperclip.workspaces.copied_files import copy_files
from paperclip.workspaces.git import GitError
from paperclip.workspaces.progress import note
from paperclip.workspaces.sources import Source

EXCLUDE = ".git/info/exclude"
# A git that is killed leaves its lock files, and every later one then refuses to work.
UNLOCK = """
find .git -name objects -prune -o -name '*.lock' -type f -exec rm -f {} +
git cat-file -e "$1^{commit}"
"""


def mend(clone: Clone, source: Source) -> None:
    """Call it before a run, with the clone's lock, and only if no other run has the clone."""
    try:
        clone.run(UNLOCK, clone.record.start)
    except GitError as error:
        rebuild_git_directory(clone, source, error)


def collect_or_repair(clone: Clone, source: Source) -> Collected:
    """The caller holds the clone's lock."""
    try:
        return collect(clone)
    except GitError as error:
        # Without an exit code, git did not start or did not end in time, which says nothing about the clone.
        if clone.is_in_use or error.returncode is None:
            raise
        rebuild_git_directory(clone, source, error)
        return collect(clone)


def rebuild_git_directory(clone: Clone, source: Source, error: GitError) -> None:
    """Go back to the last commit that the server has. The files stay, so later work shows as not committed."""
    clone.run(":")  # If this fails too, the fault is in the sandbox and not in the clone.
    mirror, record = clone.mirror, clone.record
    head, trusted = newest_known(clone) or record.start, mirror.target(source.project.workspace_ref, is_reachable=False)
    remove_tree(draft := Path(f"{clone.path}.new"))
    check_out(mirror, draft, head, trusted=trusted.commit, branch=clone.branch)
    # The new git directory must ignore the copied files and set-up's, as the old one did.
    copy_files(clone.repository, source.project.copy_files, draft)
    with (
        contextlib.suppress(OSError, UnsafePath),
        open_file(clone.path / EXCLUDE) as old,
        (draft / EXCLUDE).open("ab") as new,
    ):
        new.write(b"\n" + old.read(2**20))
    kept = Path(tempfile.mkdtemp(prefix=f"{clone.path.name}.damaged-", dir=clone.path.parent))
    with contextlib.suppress(FileNotFoundError):
        (clone.path / ".git").rename(kept / "git")
    (draft / ".git").rename(clone.path / ".git")
    remove_tree(draft)
    note(f"Git could not use the clone of {clone.identifier}, so its .git was moved to {kept} and made again. {error}")
