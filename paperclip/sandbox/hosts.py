"""Which hosts a list of `allowedDomains` allows."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Self

import psutil

from paperclip.sandbox.access import ANY_HOST

ENTRY = re.compile(r"(\*|(?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[0-9a-f:.]+\])\.?(?::([0-9]{1,5}))?", re.IGNORECASE | re.ASCII)
ENTRY_RULE = "Give a host such as example.com, *.example.com or localhost:5432, with no scheme or path."
Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def as_address(host: str) -> Address | None:
    try:
        address = ipaddress.ip_address(host.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := as_address(host)) and address.is_loopback)


def is_this_machine(host: str) -> bool:
    """Link-local addresses count, because a cloud serves the machine's credentials there."""
    address = as_address(host)
    if address is None:
        return host == "localhost"
    own = (as_address(entry.address) for entries in psutil.net_if_addrs().values() for entry in entries)
    return address.is_loopback or address.is_link_local or address.is_unspecified or address in own


@dataclass(frozen=True)
class HostRule:
    host: str
    port: int | None

    @classmethod
    def parse(cls, entry: str) -> Self | None:
        match = ENTRY.fullmatch(entry.strip())
        if match is None or (match[2] and not 0 < int(match[2]) < 2**16):
            return None
        return cls(match[1].strip("[]").lower(), int(match[2]) if match[2] else None)

    def allows(self, host: str, port: int) -> bool:
        is_below = self.host.startswith("*.") and host.endswith(self.host[1:])
        return self.port in (None, port) and (self.host in (ANY_HOST, host) or is_below)

    @property
    def may_be_this_machine(self) -> bool:
        """Whoever owns a domain can point it here, so this machine is reached only by a rule that clearly means it."""
        return "*" not in self.host and bool(self.port or is_this_machine(self.host))
