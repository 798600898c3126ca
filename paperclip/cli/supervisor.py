"""Run the roles in the foreground, and keep them running."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from json import loads
from typing import BinaryIO

from paperclip.stack import environment, locks, logs, processes
from paperclip.stack.address import Address
from paperclip.stack.datadir import DataDir
from paperclip.stack.errors import REFUSED, StackError
from paperclip.stack.processes import Child, print_status
from paperclip.stack.service import Service
from paperclip.stack.variables import web_size

TITLES = {"web": "The web server", "beat": "Celery beat", "worker": "The Celery worker"}
HEALTHY_SECONDS = 120


def serve_all(address: Address, *, demo: bool = False) -> None:
    processes.exit_on_signals()
    web_size()
    data = environment.open_data_dir(demo=demo)
    if data.is_full():
        raise StackError(f"The disk of {data.path} is full; free some space first.")
    with (
        environment.claim_server(data, address),
        locks.take(data.run / "roles.lock", locks.SHARED) as roles_lock,
        environment.running_services(data) as services,
    ):
        print_status(f"Starting Paperclip on {data.path}...")
        # JSON logs go to a log collector, so they must not contain a sign-in link.
        link = prepare("sandbox", *([] if logs.is_json() else ["link"]), *(["seed"] if demo else []))
        with running(list(TITLES), address, services, roles_lock) as supervisor:
            supervisor.wait_until_healthy(address)
            if logs.is_json():
                print_status(f"Paperclip is running at {address.origin}; `paperclip login` prints a sign-in link.")
            else:
                print(f"Paperclip is running at {address.origin} (Ctrl-C stops it).\nSign in: {link}", flush=True)
            supervisor.watch()


def serve_one(role: str, address: Address | None = None) -> None:
    processes.exit_on_signals()
    data = environment.open_data_dir()
    if address:
        web_size()
        address.require_free()
        environment.record_web_address(data, address)
    with locks.take(environment.standalone_roles_lock(data), locks.SHARED) as role_lock:
        environment.adopt_server_settings(data)
        with environment.running_services(data) as services:
            prepare(*(["sandbox"] if role == "worker" else []))
            with running([role], address, services, role_lock) as supervisor:
                print_status(
                    f"{TITLES[role]} has started{f' at {address.origin}' if address else ''} (Ctrl-C stops it)."
                )
                supervisor.watch()


def prepare(*steps: str) -> str:
    result = processes.run(processes.python_module("paperclip.cli.prepare", *steps))
    last_line = result.stdout.strip().rpartition("\n")[2]
    if result.returncode == REFUSED:
        raise StackError(last_line)
    if result.returncode:
        raise StackError(f"Preparing the database {processes.describe_exit(result.returncode)}; see above.")
    return last_line


def health_problem(address: Address) -> str | None:
    connection = HTTPConnection(address.local_host, address.port, timeout=5)
    try:
        connection.request("GET", "/api/health")
        reply = connection.getresponse()
        body = reply.read().decode(errors="replace")
        is_json = "json" in reply.getheader("Content-Type", "")
        # The status need not be "ok", because an outdated worker on another machine must not stop this start.
        if is_json and reply.status == 200 and loads(body)["checks"]["scheduler"]:
            return None
        return f"/api/health answers {body if is_json else reply.status}"
    except (OSError, HTTPException) as error:
        return f"/api/health does not answer: {error}"
    finally:
        connection.close()


@dataclass
class Supervisor:
    data: DataDir
    children: list[Child]
    services: list[Service]
    is_disk_full: bool = False

    def wait_until_healthy(self, address: Address) -> None:
        def is_healthy() -> bool:
            for child in self.children:
                if (code := child.exit_code()) is not None:
                    raise StackError(f"{child.title} {processes.describe_exit(code)} at start; see above.")
            return health_problem(address) is None

        if not processes.wait_until(is_healthy, HEALTHY_SECONDS, pause=0.1):
            raise StackError(f"Paperclip did not come up in {HEALTHY_SECONDS} s ({health_problem(address)}).")

    def watch(self) -> None:
        while True:
            for child in self.children:
                child.keep_running()
            self.watch_disk()
            for service in self.services:
                # A full disk raises OSError here. The next iteration tries again.
                with suppress(OSError):
                    service.watch()
            time.sleep(0.2)

    def watch_disk(self) -> None:
        was_full, self.is_disk_full = self.is_disk_full, self.data.is_full()
        if self.is_disk_full and not was_full:
            print_status(f"The disk of {self.data.path} is full; writes fail until you free some space.", "ERROR")


@contextmanager
def running(
    names: list[str], address: Address | None, services: dict[Service, BinaryIO], *other_locks: BinaryIO
) -> Iterator[Supervisor]:
    # The children hold our locks too, so that the database outlasts them even if we are killed.
    options = {"pass_fds": [lock.fileno() for lock in (*services.values(), *other_locks)]}
    supervisor = Supervisor(DataDir.from_environment(), [], list(services))
    # The children stop in reverse order, so the worker stops first, while its agents can still reach the API.
    with ExitStack() as stack:
        for name in names:
            arguments = [address.resolve()[1], str(address.port)] if address and name == "web" else []
            command = processes.python_module(f"paperclip.cli.roles.{name}", *arguments)
            child = Child(TITLES[name], command, options=options)
            stack.callback(child.stop)
            child.start()
            supervisor.children.append(child)
        stack.callback(print_status, "Stopping...")
        yield supervisor
