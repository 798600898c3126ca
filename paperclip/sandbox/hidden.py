"""The paths that no sandbox shows, even inside a directory that it does show."""

import contextlib
import functools
import os
import re
import stat
import time
from collections.abc import Hashable, Iterator
from glob import glob
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from django.conf import settings

from paperclip.sandbox.paths import container_of, is_within, real_paths
from paperclip.stack.datadir import alias_directory

LOOPBACK = ("", "localhost", "127.0.0.1", "::1")
DEFAULT_SOCKET_DIRECTORIES = ("/run/postgresql", "/tmp")
SERVICE_DIRECTORY = re.compile("postgres|pgsql|redis|valkey")
SYSTEM_SETTINGS = "/etc"
# What was found on the disk is used for this long, because searching it again would double the cost of a launch.
REMEMBERED_SEC = 10


def period() -> Hashable:
    """Return a value that changes every REMEMBERED_SEC. A cached function takes it, so that its results expire."""
    return int(time.monotonic() / REMEMBERED_SEC), settings.DATA_DIR, os.environ.get("HOME")


def data_directories() -> Iterator[Path | str]:
    own = settings.DATA_DIR
    main = own.parent if own.name == "demo" and (own.parent / "run").is_dir() else own
    for directory in real_paths([own, main, platformdirs.user_data_dir("paperclip")]):
        yield directory
        # The targets of links are hidden too, such as backups that are kept on another disk.
        with os.scandir(directory) as entries:
            yield from [entry.path for entry in entries if entry.is_symlink()]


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


def is_worth_hiding(entry: os.DirEntry[str]) -> bool:
    """Each hidden path costs a mount. In a sandbox, even root reads only what its user and groups may."""
    status = entry.stat()
    is_in_group = status.st_mode & (stat.S_IRGRP | stat.S_IXGRP) and status.st_gid in (os.getegid(), *os.getgroups())
    if status.st_uid != os.geteuid() and not (is_in_group or status.st_mode & stat.S_IXOTH):
        return False
    return not (entry.is_file() and status.st_size == 0)


def private_files(directory: str) -> Iterator[str]:
    """Yield what this user can read below the directory and other users cannot, such as /etc/shadow under root."""
    with contextlib.suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if entry.is_symlink():
                continue
            if not entry.stat().st_mode & stat.S_IROTH:
                if is_worth_hiding(entry):
                    yield entry.path
            elif entry.is_dir():
                yield from private_files(entry.path)


def hidden_paths() -> frozenset[str]:
    return find_hidden_paths(os.environ.get("PAPERCLIP_SANDBOX_HIDE", ""), period())


@functools.lru_cache(maxsize=1)
def find_hidden_paths(chosen: str, period: Hashable) -> frozenset[str]:
    # A server that restarts makes a new socket, which stays hidden only if its whole directory is hidden.
    sockets = [path.parent if SERVICE_DIRECTORY.search(path.parent.name) else path for path in service_sockets()]
    passwords = os.environ.get("PGPASSFILE") or os.path.expanduser("~/.pgpass")
    system = [*glob(f"{SYSTEM_SETTINGS}/paperclip*"), *private_files(SYSTEM_SETTINGS)]
    others = map(os.path.expanduser, chosen.split(os.pathsep))
    return frozenset(real_paths([*data_directories(), alias_directory(), *sockets, passwords, *system, *others]))


def user_home() -> str:
    return find_user_home(period())


@functools.lru_cache(maxsize=1)
def find_user_home(period: Hashable) -> str:
    return os.path.realpath(os.path.expanduser("~"))


def is_in_home_within(path: str, directory: str) -> bool:
    """The server user's home may be a folder of the data directory. What is installed there is not the server's."""
    return user_home().startswith(f"{directory}/") and is_within(path, [user_home()])


def is_hidden(path: str) -> bool:
    cover = container_of(path, hidden_paths())
    return bool(cover) and not is_in_home_within(path, cover)
