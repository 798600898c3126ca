"""Tries a project's repository settings, and says what is wrong with them."""

from collections.abc import Iterator

from goals.models import Project
from paperclip.lib.findings import Finding
from paperclip.workspaces.directories import existing
from paperclip.workspaces.git import WorkspaceError


def examine_repository(project: Project) -> Iterator[Finding]:
    """The project need not be saved. This changes nothing, and takes at most 30 seconds."""
    try:
        yield Finding("directory", "ok", f"{existing(project.workspace_path, 'the project')} exists.")
    except WorkspaceError as error:
        yield Finding(error.code, "error", error.message)
