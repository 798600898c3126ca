"""What a sandboxed command may use, besides the system's directories and the toolchains on its PATH."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

ANY_HOST = "*"


@dataclass(frozen=True)
class Access:
    """The default is no file and no network. Combine several with `|`."""

    # The server's own folders, which may be in the data directory. No agent may be able to replace one with a link.
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    # Paths from settings. They give no access to the server's data, and no link that an agent can write is followed.
    write_paths: tuple[Path, ...] = ()
    read_paths: tuple[Path, ...] = ()
    # Programs and scripts, each with the installation that it belongs to.
    programs: tuple[Path, ...] = ()
    # What it may reach through the gateway: `name`, `*.name` or ANY_HOST, each with an optional `:port`.
    hosts: tuple[str, ...] = ()
    has_host_network: bool = False

    def __or__(self, other: Self) -> Self:
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        values: list[Any] = [own or more if isinstance(own, bool) else (*own, *more) for own, more in pairs]
        return type(self)(*values)


def address_of(url: str) -> str:
    """Return the entry of `Access.hosts` that allows the URL's server and nothing else."""
    parts = urlsplit(url)
    return join_address(parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80))


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
