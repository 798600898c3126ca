"""The only way out of a sandbox's own network: an HTTP proxy to the allowed hosts, and forwarded loopback ports.

Its ports are open inside the sandbox, and a thread of the worker serves them. It never looks inside TLS.
"""

import asyncio
import contextlib
import os
import re
import socket
import sys
import threading
from collections.abc import Coroutine, Iterable, Mapping
from functools import partial
from typing import Any, Self
from urllib.parse import SplitResult, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from django.conf import settings

from paperclip.sandbox import listeners
from paperclip.sandbox.access import address_of, join_address
from paperclip.sandbox.hosts import HostRule, is_loopback, is_this_machine
from paperclip.sandbox.proxying import (
    CONNECT_SEC,
    DEFAULT_PORTS,
    READ_SIZE,
    Refused,
    Stream,
    abort,
    connect,
    connect_to_proxy,
    copy,
    credentials,
    finish,
    open_tunnel,
    parse_request,
    until_readable,
)
from paperclip.sandbox.refusals import Refusals

PROXY_PORT = 13128
# Each connection takes two of the worker's descriptors.
MAX_CONNECTIONS = 128
RETRY_SEC = 0.1
HOP_HEADER = re.compile(rb"(?im)^(?:proxy-[\w-]+|connection|keep-alive):.*\n")


class Gateway:
    def __init__(self, hosts: Iterable[str], env: Mapping[str, str], refusals: Refusals) -> None:
        self.rules = [rule for rule in map(HostRule.parse, hosts) if rule]
        self.refusals = refusals
        # The command's own proxy comes before the server's.
        self.proxies = {
            name.lower().removesuffix("_proxy"): value
            for source in (os.environ, env)
            for name, value in source.items()
            if name.lower() in ("http_proxy", "https_proxy", "no_proxy")
        }
        self.forwards = {
            f"{inside}:{rule.port}": (rule.host, rule.port)
            for rule in self.rules
            if rule.port and is_loopback(rule.host)
            for inside in (("127.0.0.1", "::1") if rule.host == "localhost" else (rule.host,))
        }
        self.port = next(port for port in range(PROXY_PORT, 2**16) if f"127.0.0.1:{port}" not in self.forwards)
        self.channel, self.inner_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.loop, self.is_closed = asyncio.new_event_loop(), asyncio.Event()
        self.connections = asyncio.Semaphore(MAX_CONNECTIONS)
        self.tasks: set[asyncio.Task[None]] = set()
        self.thread = threading.Thread(target=self.run, name="gateway", daemon=True)

    def __enter__(self) -> Self:
        self.thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.inner_end.close()
        self.channel.shutdown(socket.SHUT_RDWR)
        self.loop.call_soon_threadsafe(self.is_closed.set)
        self.thread.join()
        self.loop.close()
        self.channel.close()

    def open_channel(self) -> int:
        """Return the descriptor that the sandbox must inherit. The caller closes it."""
        return self.inner_end.detach()

    def listener_command(self, channel: int) -> list[str]:
        addresses = ",".join([f"127.0.0.1:{self.port}", *self.forwards])
        return [
            os.path.realpath(sys.executable),
            "-I",
            "-S",
            os.path.realpath(listeners.__file__),
            str(channel),
            addresses,
        ]

    def variables(self) -> dict[str, str]:
        proxy = f"http://127.0.0.1:{self.port}"
        standard = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "localhost,127.0.0.1,::1"}
        lower = {name.lower(): value for name, value in standard.items()}
        return standard | lower | {"NODE_USE_ENV_PROXY": "1", "PAPERCLIP_PROXY": proxy}

    def run(self) -> None:
        ports = []
        while (message := socket.recv_fds(self.channel, 256, 1))[1]:
            os.set_inheritable(message[1][0], False)
            ports.append((message[0].decode(), socket.socket(fileno=message[1][0])))
        self.loop.run_until_complete(self.serve(ports))

    async def serve(self, ports: list[tuple[str, socket.socket]]) -> None:
        with contextlib.ExitStack() as listening:
            for address, listener in ports:
                listening.enter_context(listener).setblocking(False)
                self.start(self.accept(address, listener))
            await self.is_closed.wait()
            for task in self.tasks:
                task.cancel()
            await asyncio.gather(*self.tasks, return_exceptions=True)
        await asyncio.sleep(0)  # The connections that were just closed release their sockets in the next round.

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Each task stands alone, so that one bad connection does not close the gateway."""
        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self.tasks.discard)
        return task

    async def accept(self, address: str, listener: socket.socket) -> None:
        while True:
            # Waiting and accepting are two steps, because `sock_accept` loses a socket if it is cancelled too late.
            await until_readable(listener)
            await self.connections.acquire()
            try:
                connection, _ = listener.accept()
            except OSError:  # The client has left, or the worker has no descriptor to spare.
                self.connections.release()
                await asyncio.sleep(RETRY_SEC)
            else:
                self.start(self.handle(address, connection)).add_done_callback(partial(self.release, connection))

    def release(self, connection: socket.socket, task: object) -> None:
        self.loop.call_soon(connection.close)
        self.connections.release()

    async def handle(self, address: str, connection: socket.socket) -> None:
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError):
            inside = await asyncio.open_connection(sock=connection)
            stack.callback(abort, inside[1])
            try:
                if address in self.forwards:
                    outside = await asyncio.open_connection(*self.forwards[address])
                    stack.callback(abort, outside[1])
                else:
                    outside = await self.open_request(inside, stack)
                await asyncio.gather(copy(inside[0], outside[1]), copy(outside[0], inside[1]))
                await finish(outside[1])
            except Refused as refused:
                inside[1].write(refused.reply)
                inside[1].write_eof()
                # Closing a socket with unread data resets it, and the client would lose the reply.
                async with asyncio.timeout(CONNECT_SEC):
                    while await inside[0].read(READ_SIZE):
                        pass
            await finish(inside[1])

    async def open_request(self, inside: Stream, stack: contextlib.ExitStack) -> Stream:
        """Read a request to the proxy, and return the connection that the rest of it goes to."""
        line, _, headers = (await inside[0].readuntil(b"\r\n\r\n")).partition(b"\r\n")
        method, url, host, port = parse_request(line)
        address, is_tunnel = join_address(host, port), method == "CONNECT"
        upstream = self.upstream("https" if is_tunnel else "http", host, port)
        try:
            async with asyncio.timeout(CONNECT_SEC):
                addresses = await self.allowed_addresses(host, port, must_resolve=upstream is None)
                outside = await (connect_to_proxy(upstream) if upstream else connect(addresses, port))
                stack.callback(abort, outside[1])
                if is_tunnel and upstream:
                    await open_tunnel(outside, address, upstream)
        except (OSError, EOFError, ValueError) as error:
            raise Refused("502 Bad Gateway", f"Could not reach {address}: {str(error) or 'no answer'}") from error
        if is_tunnel:
            inside[1].write(b"HTTP/1.1 200 OK\r\n\r\n")
            return outside
        # The request is written again from what was checked, so that the next server cannot read another host in it.
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        target = f"http://{address}{path}" if upstream else path
        own = f"{method} {target} HTTP/1.1\r\n{credentials(upstream)}Connection: close\r\n"
        outside[1].write(own.encode("latin-1") + HOP_HEADER.sub(b"", headers))
        return outside

    def upstream(self, scheme: str, host: str, port: int) -> SplitResult | None:
        """Return the proxy to go through. The run's token never goes through one."""
        proxy, is_api = self.proxies.get(scheme), join_address(host, port) == address_of(settings.API_URL)
        if not proxy or is_api or is_loopback(host) or proxy_bypass_environment(host, self.proxies):
            return None
        with contextlib.suppress(ValueError):
            url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            if url.scheme in DEFAULT_PORTS and url.hostname and url.port != 0:
                return url
        # The address is not quoted, because it may hold a password.
        raise Refused("502 Bad Gateway", f"{scheme.upper()}_PROXY must be an http:// or https:// address.")

    async def allowed_addresses(self, host: str, port: int, *, must_resolve: bool) -> list[str]:
        """Return the host's addresses. They are looked up once, so that the one that was checked is the one used."""
        rules, address = [rule for rule in self.rules if rule.allows(host, port)], join_address(host, port)
        addresses, is_local = [], is_this_machine(host)
        if rules:
            try:
                found = await self.loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
                addresses = [str(entry[4][0]) for entry in found]
            except OSError:
                if must_resolve:
                    raise
            is_local = is_local or any(map(is_this_machine, addresses))
        if not any(rule.may_be_this_machine or not is_local for rule in rules):
            self.refusals.add_host(address if is_local else host)
            raise Refused("403 Forbidden", f"Paperclip's sandbox does not allow {address}.")
        return addresses
