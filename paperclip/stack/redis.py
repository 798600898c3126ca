"""The embedded Redis server."""

import signal

from paperclip.stack.datadir import write_private
from paperclip.stack.programs import Program
from paperclip.stack.service import Service

# Any user can read a command line, so the password is in this file.
PRIVATE_SETTINGS = "password.conf"


class Redis(Service):
    name = "redis"
    program = Program("Redis", "redis-server", 8, "REDIS_URL")
    socket_name = "redis.sock"
    stop_signal = signal.SIGTERM

    def url(self) -> str:
        # With the user's name, the login also works on a server that an older release started with no password.
        return f"unix://default:{self.password()}@{self.socket_path()}"

    def initialise(self) -> None:
        self.directory.mkdir(mode=0o700, exist_ok=True)
        write_private(self.directory / PRIVATE_SETTINGS, f"requirepass {self.password()}\n")

    def command(self) -> list[str]:
        settings = {
            "port": "0",
            "unixsocket": self.socket_name,
            "unixsocketperm": "600",
            # Messages only speed up work that is already in the database, so Redis saves none to disk. It must not
            # evict any silently either.
            "save": "",
            "appendonly": "no",
            "maxmemory-policy": "noeviction",
            "loglevel": "warning",
        }
        options = [word for name, value in settings.items() for word in (f"--{name}", value)]
        return [self.program.executable("redis-server"), PRIVATE_SETTINGS, *options]
