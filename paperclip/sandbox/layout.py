"""What one command sees of the file system: nothing but what is listed here. Both kinds of sandbox enforce it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from paperclip.sandbox.access import Access
from paperclip.sandbox.environment import CERTIFICATE_VARIABLES
from paperclip.sandbox.hidden import hidden_paths, is_hidden
from paperclip.sandbox.links import UnsafePath, agent_area, record_writable, resolve
from paperclip.sandbox.paths import container_of, is_within, parent_of
from paperclip.sandbox.toolchains import Found, find_toolchains, installed_paths

Right = Literal["write", "read", "none"]


@dataclass(frozen=True)
class Layout:
    rights: dict[str, Right]  # by real path; the deepest entry decides
    links: dict[str, str]  # the links by which those paths were named, each with its text

    def right_to(self, path: str) -> Right:
        return self.rights.get(container_of(path, self.rights), "none")


def lay_out(program: str, cwd: Path, env: Mapping[str, str], access: Access) -> Layout:
    shown = Found()
    own_writable, own_readable = (own_paths(paths, shown) for paths in (access.writable, access.readable))
    own = own_writable | own_readable
    chosen_writable = chosen_paths(access.write_paths, own, shown)
    # A folder of the data directory may be a link to another disk. This comes first, so that no link is followed there.
    record_writable([*chosen_writable, *(path for path in own_writable if not agent_area(path))])
    named = os.path.join(cwd, program) if "/" in program else program
    tools = find_toolchains(env.get("PATH", ""), (named, *map(str, access.programs)))
    shown.paths |= tools.paths
    shown.links |= tools.links
    for certificates in {env[name] for name in CERTIFICATE_VARIABLES if env.get(name)}:
        if not is_within(certificates, shown.paths):
            shown.add(certificates)
    writable = own_writable | chosen_writable
    readable = shown.paths | chosen_paths(access.read_paths, own, shown)
    rights: dict[str, Right] = {path: "read" for path in readable if not is_within(path, writable)}
    rights |= dict.fromkeys(hidden_paths(), "none")
    rights |= dict.fromkeys(writable, "write")
    # An agent that could change the server's programs would have the server run its code.
    rights |= dict.fromkeys([*own_readable, *(path for path in installed_paths() if is_within(path, writable))], "read")
    return Layout(without_repeats(rights), shown.links)


def own_paths(paths: tuple[Path, ...], shown: Found) -> set[str]:
    found = set()
    for path in paths:
        real, links = resolve(path)
        if os.path.exists(real):
            shown.links |= links
            found.add(real)
    return found


def chosen_paths(paths: tuple[Path, ...], own: set[str], shown: Found) -> set[str]:
    """Return the paths from settings that add something. One that would show the server's data is refused."""
    found = {path for path in own_paths(paths, shown) if not is_within(path, own)}
    for path in found:
        if is_hidden(path) or is_within(path, ["/proc"]):
            raise UnsafePath(f"{path} is hidden from agents. Choose another path.")
    return found


def without_repeats(rights: dict[str, Right]) -> dict[str, Right]:
    """Drop each entry that says what the directory above it already does, because every mount costs time."""
    kept: dict[str, Right] = {}
    for path in sorted(rights):
        if rights[path] != kept.get(container_of(parent_of(path), kept), "none"):
            kept[path] = rights[path]
    return kept
