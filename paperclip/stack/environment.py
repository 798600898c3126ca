"""Fill in the environment that settings.py reads. A value that the user set always wins."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import metadata
from typing import BinaryIO

from paperclip.stack import locks, processes
from paperclip.stack.address import Address
from paperclip.stack.datadir import DataDir, write_private
from paperclip.stack.errors import StackError
from paperclip.stack.postgres import Postgres
from paperclip.stack.redis import Redis
from paperclip.stack.service import Service

ADDRESSES = ("PAPERCLIP_API_URL", "PAPERCLIP_PUBLIC_URL")
CONNECTIONS = ("DATABASE_URL", "REDIS_URL", "PAPERCLIP_SECRET_KEY", "PAPERCLIP_ENCRYPTION_KEY")


def set_defaults(values: Mapping[str, str]) -> None:
    os.environ.update({name: value for name, value in values.items() if not os.environ.get(name)})


def refuse_name_clash() -> None:
    if any(metadata.distributions(name="openai-agents")):
        raise StackError(
            "openai-agents is installed here and also owns the Python package `agents`; "
            "install Paperclip in an environment of its own, with pipx or `uv tool`."
        )


def open_data_dir(*, demo: bool = False) -> DataDir:
    refuse_name_clash()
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


def follow_server(data: DataDir) -> None:
    """Speak for the server on this data directory, although it was started from another shell."""
    record = data.run / "server.json"
    if record.exists():
        values = json.loads(record.read_bytes())
        names = ADDRESSES + CONNECTIONS if is_running(data) else ADDRESSES
        set_defaults({name: value for name, value in values.items() if name in names})


def announce(data: DataDir, address: Address) -> None:
    """Leave the address of a lone web server for other commands, unless `up` has the say here."""
    set_defaults(address.settings())
    if not is_running(data):
        record_settings(data, ADDRESSES)


@contextmanager
def claim_server(data: DataDir, address: Address) -> Iterator[None]:
    """Be the one server on this data directory, and tell other commands how to reach it."""
    with ExitStack() as stack:

        def claim() -> BinaryIO | None:
            lock = locks.try_take(data.run / "server.lock", locks.EXCLUSIVE)
            return lock and stack.enter_context(lock)

        # Other commands take the lock for an instant, to see whether we run.
        if not processes.wait_until(claim, 0.3):
            raise StackError(
                f"Paperclip is already running on {data.path}; stop it, or set another PAPERCLIP_DATA_DIR."
            )
        # The children of a server that was killed may still be giving up the port.
        processes.wait_until(lambda: locks.is_free(data.run / "roles.lock", locks.EXCLUSIVE), 30)
        address.require_free()
        set_defaults(address.settings())
        record_settings(data, ADDRESSES + CONNECTIONS)
        stack.callback(record_settings, data, ADDRESSES)
        yield


@contextmanager
def provide(data: DataDir) -> Iterator[dict[Service, BinaryIO]]:
    """Complete the environment, running each service that it does not name. Yields their locks."""
    with ExitStack() as stack:
        embedded: dict[Service, BinaryIO] = {}
        for service in (Postgres(data), Redis(data)):
            if not os.environ.get(service.program.variable):
                embedded[service] = stack.enter_context(service.use())
                os.environ[service.program.variable] = service.url()
        set_defaults(
            {
                "DJANGO_SETTINGS_MODULE": "paperclip.settings",
                "PAPERCLIP_API_URL": Address().origin,
                "PAPERCLIP_SECRET_KEY": data.secret_key(),
                "PAPERCLIP_ENCRYPTION_KEY": data.secret_key("encryption-key"),
            }
        )
        yield embedded


@contextmanager
def instance(*, demo: bool = False) -> Iterator[None]:
    """Everything that a command needs before Django starts, whether or not the server is running."""
    data = open_data_dir(demo=demo)
    follow_server(data)
    with provide(data):
        yield
