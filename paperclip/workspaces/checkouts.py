"""Makes a new clone of one commit, with its submodules and large files. No agent can write it until this is done."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from paperclip.sandbox.access import Access
from paperclip.sandbox.links import agent_area
from paperclip.workspaces import lfs
from paperclip.workspaces.confined import run_script
from paperclip.workspaces.git import SERVER_EMAIL, SERVER_NAME, ask_git, git
from paperclip.workspaces.mirror import Mirror
from paperclip.workspaces.progress import WorkspaceError, note
from paperclip.workspaces.repository import Repository

MAX_SUBMODULE_DEPTH = 5
NETWORK_URL = re.compile(r"(https?|ssh|git)://[^-]|\w[\w.-]*@\w[\w.-]*:")
# A run's variables name its agent. This identity is for a tool that clears them.
SETTINGS = {"user.name": SERVER_NAME, "user.email": SERVER_EMAIL, "gc.auto": "0", "maintenance.auto": "false"}


def clone_without_files(mirror: Mirror, directory: Path) -> None:
    options = [f"--config={name}={value}" for name, value in SETTINGS.items()]
    directory.parent.mkdir(parents=True, exist_ok=True)
    with mirror.locked():
        git(
            mirror.path,
            "clone",
            "--quiet",
            "--shared",
            "--no-checkout",
            "--template=",
            *options,
            "--",
            ".",
            str(directory),
        )
    for folder in ("info", "hooks"):
        (directory / ".git" / folder).mkdir()


def switch_on_lfs(directory: Path) -> None:
    """From here on, git runs a filter in this clone, and so it runs only in the sandbox."""
    if lfs.is_installed():
        with (directory / ".git/config").open("a", encoding="utf-8") as config:
            config.write('[filter "lfs"]\n' + "".join(f"\t{name} = {value}\n" for name, value in lfs.FILTER.items()))


def check_out(
    mirror: Mirror, directory: Path, commit: str, *, trusted: str, branch: str = "", depth: int = 0
) -> list[Path]:
    """Return the mirrors that the new clone borrows from.

    Submodules are fetched from where the `trusted` commit says. An agent may have written `commit`, and could name a
    repository that only the server can read.
    """
    clone_without_files(mirror, directory)
    name = ("-B", branch) if branch else ("--detach",)
    git(directory, "-c", "checkout.workers=0", "checkout", "--quiet", "--force", *name, commit, "--")
    mirrors = [mirror.path]
    if os.path.lexists(directory / ".gitmodules") and depth < MAX_SUBMODULE_DEPTH:
        mirrors += add_submodules(mirror, directory, commit, trusted, depth)
    uses_lfs = bool(git(directory, "ls-files", "--", ":(attr:filter=lfs)")) if has_attributes(directory) else False
    switch_on_lfs(directory)
    if uses_lfs:
        lfs.fetch(mirror, commit)
        # Outside the sandbox the files would become hard links, through which an agent could change the mirror.
        run_script(directory, Access(writable=(directory,), readable=(mirror.path,)), "git lfs pull")
    return mirrors


def has_attributes(directory: Path) -> bool:
    return b".gitattributes" in (directory / ".git/index").read_bytes()


def submodules_in(mirror: Mirror, commit: str) -> dict[str, dict[str, str]]:
    if not ask_git(mirror.path, "rev-parse", "--verify", "--quiet", f"{commit}:.gitmodules"):
        return {}
    listed = ask_git(
        mirror.path, "config", "--null", "--blob", f"{commit}:.gitmodules", "--get-regexp", r"^submodule\."
    )
    found: dict[str, dict[str, str]] = {}
    for key, _, value in (entry.partition("\n") for entry in (listed or "").split("\0") if entry):
        name, _, setting = key.removeprefix("submodule.").rpartition(".")
        found.setdefault(name, {})[setting] = value
    return found


def pinned_commit(mirror: Mirror, commit: str, path: str) -> str:
    entry = mirror.git("--literal-pathspecs", "ls-tree", commit, "--", path).split()
    return entry[2] if entry and entry[1] == "commit" else ""


def add_submodules(mirror: Mirror, directory: Path, commit: str, trusted: str, depth: int) -> Iterator[Path]:
    for name, submodule in submodules_in(mirror, trusted).items():
        path = submodule.get("path", "")
        if not path or submodule.get("update") == "none" or not (pinned := pinned_commit(mirror, commit, path)):
            continue
        inner = Mirror(submodule_repository(mirror.repository, name, submodule.get("url", "")))
        if not (inner.path.exists() and inner.commit(pinned)):
            inner.fetch()
            if not inner.commit(pinned):
                inner.fetch(f"{pinned}:refs/named/{pinned}")
        note(f"Submodule {path}")
        inner_trusted = inner.commit(pinned_commit(mirror, trusted, path) or "HEAD") or pinned
        yield from check_out(inner, directory / path, pinned, trusted=inner_trusted, depth=depth + 1)
        git(directory / path, "update-ref", "refs/remotes/pinned", pinned)
        git(directory, "config", f"submodule.{name}.url", str(inner.path))


def submodule_repository(outer: Repository, name: str, url: str) -> Repository:
    # The user's own copy needs no network and no credential.
    own = Path(outer.location, "modules", name)
    if outer.is_local and ".." not in own.parts and own.is_dir():
        return Repository(outer.company_id, str(own))
    if url.startswith(("./", "../")):
        start, path = re.fullmatch(r"(\w+://[^/]*|[^/]*:|)(.*)", str(outer)).groups()  # type: ignore[union-attr]
        url = start + posixpath.normpath(f"{path}/{url}")
    is_file = (outer.is_local or outer.location.startswith("file://")) and url.startswith(("/", "file://"))
    if agent_area(outer.location) or not (is_file or NETWORK_URL.match(url)):
        raise WorkspaceError(
            f"The submodule {name} of {outer} is not fetched from {url}. Check it out in the repository."
        )
    same_host = urlsplit(url)[:2] == urlsplit(outer.location)[:2]
    return replace(outer, location=url, checkout=None, folder="", token=outer.token if same_host else "")
