"""Git LFS: carries large files between the repository, the mirror and the clones."""

import hashlib
import re
import shutil
import tempfile
from pathlib import Path

from paperclip.sandbox.access import Access
from paperclip.sandbox.links import UnsafePath, agent_area, open_file
from paperclip.workspaces.confined import run_script
from paperclip.workspaces.git import ask_git, git
from paperclip.workspaces.mirror import Mirror
from paperclip.workspaces.progress import WorkspaceError

FILTER = {"process": "git-lfs filter-process", "clean": "git-lfs clean -- %f", "smudge": "git-lfs smudge -- %f"}
OBJECT_ID = re.compile(r"(?m)^([0-9a-f]{64}) ")


def is_installed() -> bool:
    return shutil.which("git-lfs") is not None


def is_used(mirror: Mirror, commit: str) -> bool:
    return bool(ask_git(mirror.path, "grep", "-l", "filter=lfs", commit, "--", ":(glob)**/.gitattributes"))


def object_path(git_directory: Path, object_id: str) -> Path:
    return git_directory / "lfs" / "objects" / object_id[:2] / object_id[2:4] / object_id


def objects_of(mirror: Mirror, *commits: str) -> set[str]:
    return {found for commit in commits for found in OBJECT_ID.findall(mirror.git("lfs", "ls-files", "--long", commit))}


def copy_object(source: Path, destination: Path) -> bool:
    """Copy a file that is named for its digest. Return False if it is missing or has other content."""
    if destination.exists():
        return True
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open_file(source) as file, tempfile.TemporaryDirectory(dir=destination.parent) as folder:
            with (draft := Path(folder, "draft")).open("w+b") as copy:
                shutil.copyfileobj(file, copy)
                copy.seek(0)
                is_sound = hashlib.file_digest(copy, "sha256").hexdigest() == destination.name
            if is_sound:
                draft.rename(destination)
            return is_sound
    except (FileNotFoundError, UnsafePath):
        return False


def take_objects(mirror: Mirror, git_directory: Path, *commits: str) -> set[str]:
    """Copy the commits' large files into the mirror. Return the ids of those that are in neither place."""
    wanted = objects_of(mirror, *commits)
    return {one for one in wanted if not copy_object(object_path(git_directory, one), object_path(mirror.path, one))}


def fetch(mirror: Mirror, commit: str) -> None:
    repository = mirror.repository
    if not is_installed():
        raise WorkspaceError(f"{repository} uses Git LFS. Install git-lfs on the worker's machine.")
    if repository.is_local:
        if take_objects(mirror, Path(repository.location), commit):
            raise WorkspaceError(f"{repository} lacks some of its Git LFS files. Run `git lfs fetch --all` there.")
    elif not all(object_path(mirror.path, one).exists() for one in objects_of(mirror, commit)):
        git(mirror.path, "lfs", "fetch", "origin", commit, env=repository.variables())


def push(mirror: Mirror, objects: set[str]) -> None:
    repository = mirror.repository
    for one in (one for one in sorted(objects) if object_path(mirror.path, one).exists()):
        source, destination = object_path(mirror.path, one), object_path(Path(repository.location), one)
        if not repository.is_local:
            git(mirror.path, "lfs", "push", "--object-id", "origin", one, env=repository.variables())
        elif agent_area(repository.location):
            access = Access(readable=(mirror.path,), write_paths=(Path(repository.location),))
            run_script(mirror.path, access, 'install -D -m 644 "$1" "$2"', str(source), str(destination))
        else:
            copy_object(source, destination)
