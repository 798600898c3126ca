"""What a sandboxed agent sees of the file system: all of it, except what is listed here."""

import functools
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from django.conf import settings

from paperclip.lib.errors import Invalid
from paperclip.stack.datadir import alias_directory
from paperclip.stack.programs import cache_dir

# The directory that holds Paperclip's code: a checkout, or site-packages.
CODE = Path(__file__).resolve().parents[2]
LOOPBACK = ("", "localhost", "127.0.0.1", "::1")
DEFAULT_SOCKET_DIRECTORIES = ("/run/postgresql", "/tmp")
SERVICE_DIRECTORY = re.compile("postgres|pgsql|redis|valkey")


@dataclass(frozen=True)
class Access:
    """The paths that a run needs, even inside hidden directories. No agent may be able to replace one with a link."""

    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    # The directories that the Board chose for the agent's work. An agent may have replaced these with links, so they
    # give no access to hidden paths.
    directories: tuple[Path, ...] = ()


def real_paths(paths: Iterable[Path | str]) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}


def is_within(path: Path, directories: Iterable[Path]) -> bool:
    return any(path.parts[: len(directory.parts)] == directory.parts for directory in directories)


def data_directories() -> Iterator[Path]:
    own = settings.DATA_DIR
    main = own.parent if own.name == "demo" and (own.parent / "run").is_dir() else own
    for directory in real_paths([own, main, platformdirs.user_data_dir("paperclip")]):
        yield directory
        # The targets of links are hidden too, such as backups that are kept on another disk.
        with os.scandir(directory) as entries:
            yield from [Path(entry) for entry in entries if entry.is_symlink()]


def database_option(name: str) -> str:
    database = settings.DATABASES["default"]
    given = database.get("OPTIONS", {}).get(name) or database.get(name.upper())
    return str(given or os.environ.get(f"PG{name.upper()}", ""))


def service_sockets() -> Iterator[Path]:
    for host in database_option("host").split(","):
        for directory in DEFAULT_SOCKET_DIRECTORIES if host in LOOPBACK else [host] if host.startswith("/") else []:
            yield Path(directory, f".s.PGSQL.{database_option('port') or 5432}")
    if (redis := urlsplit(settings.REDIS_URL)).scheme.endswith(("unix", "socket")):
        yield Path(redis.path)


def hidden_paths() -> set[Path]:
    # A server that restarts makes a new socket, which stays hidden only if its whole directory is hidden.
    sockets = [path.parent if SERVICE_DIRECTORY.search(path.parent.name) else path for path in service_sockets()]
    passwords = os.environ.get("PGPASSFILE") or os.path.expanduser("~/.pgpass")
    chosen = map(os.path.expanduser, os.environ.get("PAPERCLIP_SANDBOX_HIDE", "").split(os.pathsep))
    return real_paths([*data_directories(), alias_directory(), *sockets, passwords, *chosen])


def outermost(paths: set[Path]) -> set[Path]:
    return {path for path in paths if not is_within(path, paths - {path})}


@functools.cache
def programs(bwrap: str) -> set[Path]:
    libraries = sys.prefix if sys.prefix != sys.base_prefix else sysconfig.get_path("purelib")
    return real_paths([libraries, os.path.dirname(os.__file__), sys.executable, cache_dir(), bwrap])


def installed_paths(bwrap: str, directories: set[Path]) -> set[Path]:
    """Return the paths of the server's programs and code, without its checkout if the agent's work is in there."""
    installed = {path for path in programs(bwrap) if path.exists()}
    is_workplace = any(is_within(path, [CODE]) and not is_within(path, [CODE / ".git"]) for path in directories)
    return installed if is_workplace else installed | {CODE}


def writable_paths(access: Access, hidden: set[Path]) -> set[Path]:
    # The server user's home, which holds the CLIs' logins, may be inside the data directory.
    home = {path for path in real_paths([os.path.expanduser("~")]) - hidden if is_within(path, hidden)}
    # Commits in a worktree of Paperclip's own checkout are written to the checkout's .git.
    repository = {CODE / ".git" for path in access.directories if is_within(path, [CODE / ".git"])}
    return {path for path in access.writable if path.exists()} | real_paths(access.writable) | home | repository


def may_change(path: Path) -> bool:
    return path.stat().st_uid == os.geteuid() or os.access(path, os.W_OK)


def mount_options(cwd: Path, access: Access, bwrap: str) -> list[str]:
    """Return bubblewrap's mount options. A deeper mount comes later, so it overrides the mount that contains it."""
    hidden, directories = outermost(hidden_paths()), real_paths([cwd, *access.directories])
    writable, outside = writable_paths(access, hidden), {path for path in directories if not is_within(path, hidden)}
    for directory in directories - outside:
        if not is_within(directory, writable):
            raise Invalid("workspace_unavailable", f"{directory} is hidden from agents. Choose another directory.")
    # Each mount costs time, so none is made that would change nothing.
    installed = installed_paths(bwrap, outside)
    read_only = outermost({path for path in installed if may_change(path)})
    read_only |= {path for path in installed if is_within(path, hidden)} | set(access.readable)
    mounts: dict[Path, list[Path | str]] = {}
    mounts |= {path: ["--bind", path, path] for path in writable if is_within(path, hidden | read_only)}
    mounts |= {path: ["--ro-bind", path, path] for path in read_only}
    mounts |= {path: ["--tmpfs", path] if path.is_dir() else ["--ro-bind", os.devnull, path] for path in hidden}
    # Hidden directories are made read-only, because what an agent wrote there would be lost with no error.
    remounts = [word for path in hidden if path.is_dir() for word in ("--remount-ro", str(path))]
    return [str(word) for path in sorted(mounts) for word in mounts[path]] + remounts
