"""Fill in the environment that settings.py reads. A value that the user set always wins."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from paperclip.stack import locks, logs, processes
from paperclip.stack.address import Address
from paperclip.stack.datadir import KEY_VARIABLES, DataDir, write_private
from paperclip.stack.errors import StackError
from paperclip.stack.postgres import Postgres
from paperclip.stack.redis import Redis
from paperclip.stack.service import Service

ADDRESSES = ("PAPERCLIP_API_URL", "PAPERCLIP_PUBLIC_URL")
CONNECTIONS = ("DATABASE_URL", "REDIS_URL", "PAPERCLIP_SECRET_KEY", "PAPERCLIP_ENCRYPTION_KEY")


def set_defaults(values: Mapping[str, str]) -> None:
    os.environ.update({name: value for name, value in values.items() if not os.environ.get(name)})


def open_data_dir(*, demo: bool = False) -> DataDir:
    logs.configuration()  # refuses a wrong level or format
    # Celery prefers these to our settings, so it would take and discard the jobs of the project that set them.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    data = DataDir.from_environment(demo=demo)
    if demo:
        # The sample company must never land in a real database, nor its agents call a real server.
        for name in ("DATABASE_URL", "REDIS_URL", "PAPERCLIP_API_URL"):
            os.environ.pop(name, None)
        DataDir(data.path.parent).create()
    data.create()
    os.environ["PAPERCLIP_DATA_DIR"] = str(data.path)
    return data


def record_settings(data: DataDir, names: tuple[str, ...]) -> None:
    values = {name: os.environ[name] for name in names if os.environ.get(name)}
    write_private(data.run / "server.json", json.dumps(values))


def is_running(data: DataDir) -> bool:
    return not locks.is_free(data.run / "server.lock", locks.SHARED)


def adopt_server_settings(data: DataDir) -> None:
    """Use the settings of the server on this data directory, even if it was started from another shell."""
    record = data.run / "server.json"
    if record.exists():
        values = json.loads(record.read_bytes())
        names = ADDRESSES + CONNECTIONS if is_running(data) else ADDRESSES
        set_defaults({name: value for name, value in values.items() if name in names})


def record_web_address(data: DataDir, address: Address) -> None:
    """Record the address of `paperclip web` for other commands, unless `paperclip up` runs on this data directory."""
    set_defaults(address.settings())
    if not is_running(data):
        record_settings(data, ADDRESSES)


@contextmanager
def claim_server(data: DataDir, address: Address) -> Iterator[None]:
    """Take the lock that allows one server for each data directory, and record how other commands can reach it."""
    with ExitStack() as stack:

        def claim() -> BinaryIO | None:
            lock = locks.try_take(data.run / "server.lock", locks.EXCLUSIVE)
            return lock and stack.enter_context(lock)

        # Other commands take the lock for an instant, to see whether we run.
        if not processes.wait_until(claim, 0.3):
            raise StackError(
                f"Paperclip is already running on {data.path}; stop it, or set another PAPERCLIP_DATA_DIR."
            )
        # The children of a killed server may still hold the port while they stop.
        processes.wait_until(lambda: locks.is_free(data.run / "roles.lock", locks.EXCLUSIVE), 30)
        address.require_free()
        set_defaults(address.settings())
        record_settings(data, ADDRESSES + CONNECTIONS)
        stack.callback(forget_connections, data)
        yield


def forget_connections(data: DataDir) -> None:
    try:
        record_settings(data, ADDRESSES)
    except OSError:
        # A full disk must not break off the shutdown.
        with suppress(OSError):
            (data.run / "server.json").unlink()


def standalone_roles_lock(data: DataDir) -> Path:
    return data.run / "lone-roles.lock"


def has_standalone_roles(data: DataDir) -> bool:
    return not locks.is_free(standalone_roles_lock(data), locks.EXCLUSIVE)


@contextmanager
def keep_stopped(data: DataDir) -> Iterator[None]:
    """Raise StackError if a server or a role runs on this data directory. Otherwise keep any from starting."""
    with ExitStack() as stack:
        for path in (data.run / "server.lock", data.run / "roles.lock", standalone_roles_lock(data)):
            if not (lock := locks.try_take(path, locks.EXCLUSIVE)):
                raise StackError(f"Paperclip is running on {data.path}; stop it first.")
            stack.enter_context(lock)
        yield


def services_to_embed(data: DataDir) -> list[Service]:
    return [service for service in (Postgres(data), Redis(data)) if not os.environ.get(service.program.variable)]


def uses_embedded_database(data: DataDir) -> bool:
    return os.environ.get("DATABASE_URL", "").endswith(f"@{Postgres(data).address()}")


def fill_in_defaults(data: DataDir, embedded: Iterable[Service]) -> None:
    set_defaults({service.program.variable: service.url() for service in embedded})
    set_defaults({variable: data.secret_key(name) for name, variable in KEY_VARIABLES.items()})
    set_defaults({"DJANGO_SETTINGS_MODULE": "paperclip.settings", "PAPERCLIP_API_URL": Address().origin})


@contextmanager
def running_services(data: DataDir) -> Iterator[dict[Service, BinaryIO]]:
    """Complete the environment, running each service that it does not name. Yields their locks."""
    with ExitStack() as stack:
        embedded = {service: stack.enter_context(service.use()) for service in services_to_embed(data)}
        fill_in_defaults(data, embedded)
        yield embedded


@contextmanager
def instance(*, demo: bool = False) -> Iterator[None]:
    """Prepare everything that a command needs before Django starts, whether or not the server is running."""
    data = open_data_dir(demo=demo)
    adopt_server_settings(data)
    with running_services(data):
        yield
