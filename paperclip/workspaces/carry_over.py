"""Turns a git worktree of version 0.1.0 into a clone, in its place and with all its uncommitted work."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from django.conf import settings

from paperclip.sandbox.scratch import remove_tree
from paperclip.workspaces.checkouts import clone_without_files, switch_on_lfs
from paperclip.workspaces.clones import Clone, Record
from paperclip.workspaces.copied_files import copy_files
from paperclip.workspaces.git import ask_git, git, git_bytes
from paperclip.workspaces.progress import WorkspaceError, note

# These tie a worktree to its repository. Its other files are its HEAD, its index, and any merge or rebase in progress.
LINKING_FILES = ("commondir", "gitdir", "locked", "config", "config.worktree", "hooks", "info", "objects", "refs")


def worktrees_root() -> Path:
    return settings.DATA_DIR / "worktrees"


def old_worktree(clone: Clone) -> Path | None:
    tree = worktrees_root() / hashlib.sha256(clone.repository.location.encode()).hexdigest()[:12] / clone.identifier
    return tree if tree.is_dir() else None


def registration_of(clone: Clone, tree: Path) -> Path | None:
    """Find the worktree in its repository's list. Its own .git file is not read, because an agent could change that."""
    for pointer in Path(clone.repository.location).glob("worktrees/*/gitdir"):
        if os.path.realpath(Path(os.fsdecode(pointer.read_bytes().strip())).parent) == str(tree.resolve()):
            return pointer.parent
    return None


def carry_over(clone: Clone, tree: Path, start: str) -> None:
    """The caller holds the clone's lock, and has fetched. After a crash at any step, this can be called again."""
    mirror, registration = clone.mirror, registration_of(clone, tree)
    if registration:
        note(f"Turning the worktree {tree} into a clone.")
        replace_git_directory(clone, tree, registration)
        remove_tree(registration)
        with contextlib.suppress(OSError):
            registration.parent.rmdir()
    elif not (tree / ".git").is_dir():
        raise WorkspaceError(
            f"{tree} is no longer a worktree of {clone.repository}. Move it away, and a clone is made."
        )
    paths = [str(path.relative_to(settings.DATA_DIR)) for path in (tree, mirror.path)]
    clone.record = Record(paths[0], paths[1:], start, published=mirror.tip(clone.branch), is_collected=False)
    clone.save()


def replace_git_directory(clone: Clone, tree: Path, registration: Path) -> None:
    remove_tree(draft := tree.with_name(f"{tree.name}.new"))
    clone_without_files(clone.mirror, draft)
    if tip := clone.mirror.tip(clone.branch):
        git(draft, "update-ref", f"refs/heads/{clone.branch}", tip)
    # Staged files and commits on no branch are only in the user's repository.
    names = [name for name in ("HEAD", "MERGE_HEAD", "ORIG_HEAD") if (registration / name).exists()]
    listing = ("rev-list", "--objects", "--single-worktree", "--indexed-objects", *names, "--not", "--branches")
    with tempfile.TemporaryFile() as objects:
        git_bytes(registration, *listing, stdout=objects)
        objects.seek(0)
        git_bytes(registration, "pack-objects", "--quiet", str(draft / ".git/objects/pack/pack"), stdin=objects)
    if (current := git(registration, "branch", "--show-current")) and (tip := clone.mirror.tip(current)):
        git(draft, "update-ref", f"refs/heads/{current}", tip)
    copy_files(clone.repository, [], draft)
    switch_on_lfs(draft)

    def left_out(folder: str, entries: list[str]) -> list[str]:
        is_top = folder == str(registration)
        return [name for name in entries if (is_top and name in LINKING_FILES) or os.path.islink(f"{folder}/{name}")]

    shutil.copytree(registration, draft / ".git", ignore=left_out, dirs_exist_ok=True)
    reconnect_submodules(tree, registration, draft / ".git")
    remove_tree(tree / ".git")
    (draft / ".git").rename(tree / ".git")
    remove_tree(draft)


def reconnect_submodules(tree: Path, registration: Path, copy: Path) -> None:
    """A submodule and its git directory name each other by paths, which change when that directory moves."""
    for settings_file in copy.glob("modules/**/config"):
        inside = settings_file.parent.relative_to(copy)
        if settings_file.is_file() and (
            named := ask_git(Path("/"), "config", "--file", str(settings_file), "core.worktree")
        ):
            files = (registration / inside / named).resolve()
            if files.is_relative_to(tree.resolve()) and files != tree.resolve() and (files / ".git").is_file():
                git(Path("/"), "config", "--file", str(settings_file), "core.worktree", str(files))
                (files / ".git").unlink()
                (files / ".git").write_text(f"gitdir: {tree / '.git' / inside}\n", encoding="utf-8")
