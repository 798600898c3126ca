"""Where the web server listens, and the name by which this machine reaches it."""

import errno
import socket
from dataclasses import dataclass

from paperclip.stack.errors import StackError

LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 3100

    @property
    def local_host(self) -> str:
        return LOOPBACK_OF_WILDCARD.get(self.host, self.host)

    @property
    def url_host(self) -> str:
        return f"[{self.local_host}]" if ":" in self.local_host else self.local_host

    @property
    def origin(self) -> str:
        return f"http://{self.url_host}:{self.port}"

    def settings(self) -> dict[str, str]:
        # On a wildcard address any host is allowed, because we cannot know every name of this machine. That is safe:
        # each request needs credentials, and links that we send are built from PAPERCLIP_PUBLIC_URL.
        allowed = "*" if self.host in LOOPBACK_OF_WILDCARD else self.url_host
        return {"PAPERCLIP_API_URL": self.origin, "PAPERCLIP_ALLOWED_HOSTS": allowed}

    def resolve(self) -> tuple[socket.AddressFamily, str]:
        # IPv4 is preferred, so that "localhost" means the same as the default, 127.0.0.1.
        family, *_, location = min(socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM))
        return family, str(location[0])

    def require_free(self) -> None:
        # Granian binds with SO_REUSEPORT, so it would silently share the port with another copy.
        try:
            family, number = self.resolve()
            socket.create_server((number, self.port), family=family).close()
        except (OSError, UnicodeError) as error:
            if getattr(error, "errno", None) == errno.EADDRINUSE:
                raise StackError(f"Port {self.port} is already in use; choose another with --port.") from error
            raise StackError(f"Cannot listen on {self.host} port {self.port} ({error}).") from error
