"""The process that runs one embedded server until no command uses it. See `paperclip.stack.service`."""

import sys
import time
from contextlib import ExitStack
from pathlib import Path

from paperclip.stack import locks, processes
from paperclip.stack.datadir import DataDir, link_socket_alias, unlink_socket_alias
from paperclip.stack.postgres import Postgres
from paperclip.stack.redis import Redis
from paperclip.stack.service import Service

SERVICES: dict[str, type[Service]] = {Postgres.name: Postgres, Redis.name: Redis}


def run_while_in_use(service: Service, server_lock: int) -> int:
    # The server inherits our lock, so that no second one starts while any of its processes lives.
    options = service.process_options() | {"pass_fds": [server_lock]}
    server = processes.Child(service.program.title, service.command(), service.stop_signal, options)
    has_worked = False
    with ExitStack() as held:
        try:
            while not (lock := locks.try_take(service.users_lock, locks.EXCLUSIVE)):
                # The link is checked in every iteration, because programs that clean /tmp remove old links.
                link_socket_alias(service.directory)
                has_worked = has_worked or service.is_ready()
                if not has_worked and server.exit_code() is not None:
                    return 1
                server.keep_running()
                time.sleep(0.1)
            # New commands wait for this lock until the server has stopped, and then start a new server.
            held.enter_context(lock)
        finally:
            server.stop()
            unlink_socket_alias(service.directory)
    return 0


if __name__ == "__main__":
    name, data_path, descriptor = sys.argv[1:]
    processes.exit_on_signals()
    sys.exit(run_while_in_use(SERVICES[name](DataDir(Path(data_path))), int(descriptor)))
