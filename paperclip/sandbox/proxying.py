"""The gateway's plumbing: reading a request to a proxy, connecting, and copying between two connections."""

import asyncio
import base64
import contextlib
import socket
from urllib.parse import SplitResult, unquote, urlsplit

from paperclip.sandbox.access import join_address
from paperclip.sandbox.hosts import HostRule

CONNECT_SEC = 30
DEFAULT_PORTS = {"http": 80, "https": 443}
READ_SIZE = 2**16

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Refused(Exception):
    def __init__(self, status: str, message: str) -> None:
        self.reply = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n{message}\n".encode()


def parse_request(line: bytes) -> tuple[str, SplitResult, str, int]:
    with contextlib.suppress(ValueError):
        method, target, _ = line.decode("latin-1").split()
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        host = (url.hostname or "").removesuffix(".")
        if (method == "CONNECT" or url.scheme == "http") and HostRule.parse(join_address(host, 1)) and "*" not in host:
            return method, url, host, url.port or 80
    raise Refused("400 Bad Request", "This is a proxy. Send CONNECT, or a request for a whole http:// address.")


def credentials(proxy: SplitResult | None) -> str:
    if not (proxy and proxy.username):
        return ""
    pair = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return f"Proxy-Authorization: Basic {base64.b64encode(pair.encode()).decode()}\r\n"


async def connect(addresses: list[str], port: int) -> Stream:
    for address in addresses[:-1]:
        with contextlib.suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), CONNECT_SEC / len(addresses))
    return await asyncio.open_connection(addresses[-1], port)


async def connect_to_proxy(proxy: SplitResult) -> Stream:
    port = proxy.port or DEFAULT_PORTS[proxy.scheme]
    return await asyncio.open_connection(proxy.hostname, port, ssl=proxy.scheme == "https")


async def open_tunnel(outside: Stream, address: str, proxy: SplitResult) -> None:
    """The reply is checked here, because after a refusal the command could ask that proxy for any other host."""
    outside[1].write(f"CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n{credentials(proxy)}\r\n".encode())
    status = (await outside[0].readuntil(b"\r\n\r\n")).partition(b"\r\n")[0].partition(b" ")[2]
    if not status.startswith(b"2"):
        raise ConnectionError(f"the proxy in HTTPS_PROXY answered {status.decode('latin-1')}")


async def until_readable(listener: socket.socket) -> None:
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener, is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(listener)


def abort(writer: asyncio.StreamWriter) -> None:
    writer.transport.abort()


async def finish(writer: asyncio.StreamWriter) -> None:
    """Close a connection once all that was written to it has been sent."""
    writer.close()
    with contextlib.suppress(OSError):
        await writer.wait_closed()


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        while data := await source.read(READ_SIZE):
            sink.write(data)
            await sink.drain()
        if sink.can_write_eof():
            sink.write_eof()
        else:
            sink.close()
    except OSError:
        sink.close()
