"""Tries a project's repository settings, and says what is wrong with them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from goals.models import Project
from paperclip.lib.errors import Refusal
from paperclip.lib.findings import Finding
from paperclip.sandbox.hidden import is_hidden
from paperclip.workspaces import lfs
from paperclip.workspaces.copied_files import files_to_copy
from paperclip.workspaces.directories import existing
from paperclip.workspaces.git import GitError, text_of
from paperclip.workspaces.mirror import COMMIT_ID, remote_head
from paperclip.workspaces.repository import Repository, local_git
from paperclip.workspaces.sources import Source

ANSWER_SEC = 12
LISTED_BRANCHES = 8
NEEDS_CREDENTIAL = ("could not read Username", "could not read Password", "Authentication failed", "error: 403")


def examine_repository(project: Project) -> Iterator[Finding]:
    """The project need not be saved. This changes nothing, and takes at most 30 seconds."""
    if not project.has_workspace:
        yield Finding("directory", "warning", "It has no directory or repository, so agents work in their own folders.")
        return
    try:
        source = Source.of(project)
        for found in examine_source(source):
            yield Finding(found.code, found.level, source.mask.apply(found.message))
    except Refusal as refusal:
        yield Finding("repository" if project.repo_url else "directory", "error", refusal.message)


def examine_source(source: Source) -> Iterator[Finding]:
    project = source.project
    if project.workspace_path and is_hidden(str(directory := existing(project.workspace_path, "the project"))):
        yield Finding("directory", "error", f"{directory} is hidden from agents. Choose another directory.")
    elif (repository := source.repository()) is None:
        plain = f"Git does not track {project.workspace_path}, so agents will all work directly in that folder"
        unused = ", and the set-up command will not run" * bool(project.setup_command)
        yield Finding("directory", "warning", f"{plain}{unused}.")
        if project.check_command.strip():
            yield Finding(
                "check", "error", "A check needs a git repository. Run `git init` there and commit, or remove it."
            )
    else:
        try:
            yield from examine_branch(repository, project.workspace_ref)
        except GitError as error:
            yield Finding(
                "repository", "error", f"{repository} cannot be read. {advice(repository, error)}{error.cause}"
            )
        if repository.checkout:
            yield from examine_checkout(repository, repository.checkout, project)


def advice(repository: Repository, error: GitError) -> str:
    if not any(words in error.cause for words in NEEDS_CREDENTIAL):
        return "Git said: "
    return f"{'Its token was refused' if repository.token else 'It needs a token, or the address is wrong'}. Git said: "


def examine_branch(repository: Repository, ref: str) -> Iterator[Finding]:
    head = remote_head(repository, ANSWER_SEC)
    listed = text_of(repository.talk(Path("/"), "ls-remote", "--", "{}", timeout_sec=ANSWER_SEC))
    names = [line.partition("\t")[2] for line in listed.splitlines()]
    branches = [name.removeprefix("refs/heads/") for name in names if name.startswith("refs/heads/")]
    yield Finding("repository", "ok", f"{repository} is a git repository. Each task gets a clone of it.")
    spellings = {ref, *(f"refs/{kind}/{ref}" for kind in ("heads", "tags", "remotes"))}
    if not branches:
        yield Finding("branch", "error", "It has no commit yet. Make a first commit, so that tasks can start from it.")
    elif not spellings.isdisjoint(names) or COMMIT_ID.fullmatch(ref) or (not ref and head.commit):
        yield Finding("branch", "ok", f"Tasks start from {ref or head.branch or head.commit[:12]}.")
    else:
        some = ", ".join(branches[:LISTED_BRANCHES]) + ", …" * (len(branches) > LISTED_BRANCHES)
        missing = f"no branch “{ref}”" if ref else "no default branch"
        yield Finding("branch", "error", f"It has {missing}. Its branches are: {some}.")


def examine_checkout(repository: Repository, checkout: Path, project: Project) -> Iterator[Finding]:
    for pattern in project.copy_files:
        if not files_to_copy(repository, pattern):
            yield Finding("copy_files", "warning", f"There is no file “{pattern}” in {project.workspace_path} to copy.")
    with contextlib.suppress(GitError):
        if not lfs.is_installed() and local_git(checkout, "ls-files", "--", ":(attr:filter=lfs)"):
            yield Finding("repository", "error", "It uses Git LFS. Install git-lfs on the worker's machine.")
