"""The way out of a sandbox's own network. Every server here is one that the test has opened on loopback."""

import base64
import contextlib
import gc
import hashlib
import socket
import socketserver
import sys
import threading

import psutil
import pytest

from paperclip.sandbox.hosts import HostRule, is_this_machine
from paperclip.stack.processes import wait_until
from tests.sandbox.launching import in_bubblewrap

pytestmark = pytest.mark.slow
CLIENT = """
import hashlib, os, socket

def ask(request):
    link = socket.create_connection(("127.0.0.1", int(os.environ["HTTPS_PROXY"].rpartition(":")[2])))
    link.sendall(request.encode() + b"\\r\\n\\r\\n")
    head = b""
    while not head.endswith(b"\\r\\n\\r\\n") and (byte := link.recv(1)):
        head += byte
    print(head.split()[1].decode(), end=" ")
    return link

def rest(link, sent=b""):
    link.sendall(sent)
    link.shutdown(socket.SHUT_WR)
    return link.makefile("rb").read()
"""
OK = b"HTTP/1.1 200 OK\r\n\r\n"
# This name is reserved, so it is nobody's. The tests answer its look-up themselves.
HOST = "files.paperclip.test"


@pytest.fixture
def serve():
    """Start a server that calls `answer(reader, writer)` for each connection, and return its port."""
    with contextlib.ExitStack() as stack:

        def serve(answer):
            class Handler(socketserver.StreamRequestHandler):
                def handle(self):
                    answer(self.rfile, self.wfile)

            server = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
            server.socket.listen(256)
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return server.server_address[1]

        yield serve


@pytest.fixture
def addresses(monkeypatch):
    """What HOST resolves to."""
    known, look_up = [], socket.getaddrinfo

    def getaddrinfo(host, *arguments, **options):
        if host.endswith(".test") and not known:
            raise socket.gaierror("unknown")
        return look_up(known[0] if host.endswith(".test") else host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return known


def client(launcher, code, **env):
    assert launcher.can(sys.executable, "-ISc", CLIENT + code, **env), launcher.output
    return launcher.output.strip()


def read_head(reader):
    return b"".join(iter(reader.readline, b"\r\n"))


def echo_head(reader, writer):
    writer.write(OK + read_head(reader))


@in_bubblewrap
@pytest.mark.parametrize(
    "opening", ['ask("CONNECT 127.0.0.1:{} HTTP/1.1")', 'socket.create_connection(("localhost", {}))']
)
def test_much_data_passes_both_ways_and_a_half_closed_connection_gets_its_answer(launcher, serve, opening):
    port = serve(lambda reader, writer: writer.write(reader.read()[::-1]))
    launcher.config["allowedDomains"] = [f"localhost:{port}", f"127.0.0.1:{port}"]
    code = f"print(hashlib.sha256(rest({opening.format(port)}, bytes(range(256)) * 80_000)).hexdigest())"

    assert client(launcher, code).endswith(hashlib.sha256(bytes(range(255, -1, -1)) * 80_000).hexdigest())


@in_bubblewrap
def test_an_upload_arrives_whole_at_a_server_that_has_finished_sending(launcher, serve):
    sizes = []

    def listen(reader, writer):
        writer._sock.shutdown(socket.SHUT_WR)
        sizes.append(len(reader.read()))

    launcher.config["allowedDomains"] = [f"127.0.0.1:{(port := serve(listen))}"]
    launcher.check = lambda: (sizes and (launcher.directory / "arrived").touch()) or None
    wait = "\nwhile not os.path.exists('arrived'): __import__('time').sleep(0.05)"

    client(launcher, f"link = socket.create_connection(('127.0.0.1', {port})); rest(link, bytes(20_000_000)){wait}")

    assert sizes == [20_000_000]


@in_bubblewrap
def test_a_plain_request_is_passed_on_without_the_proxys_headers(launcher, serve, addresses):
    addresses.append("127.0.0.1")
    launcher.config["allowedDomains"] = [f"{HOST}:{(port := serve(echo_head))}"]
    request = f"GET http://{HOST}:{port}//a?b=1 HTTP/1.1\r\nProxy-Connection: x\r\nHost: {HOST}"

    output = client(launcher, f"print(rest(ask({request!r})).decode())")

    assert output.splitlines() == ["200 GET //a?b=1 HTTP/1.1", "Connection: close", f"Host: {HOST}"]


@in_bubblewrap
@pytest.mark.parametrize("allowed", ["*", "*.paperclip.test", HOST])
def test_an_allowed_name_that_points_at_this_machine_is_refused(launcher, serve, addresses, allowed):
    addresses.append("127.0.0.1")
    launcher.config["allowedDomains"], port = [allowed], serve(echo_head)

    assert client(launcher, f"ask('CONNECT {HOST}:{port} HTTP/1.1')") == "403"
    assert launcher.refusals == [("allowedDomains", f"{HOST}:{port}")]


@in_bubblewrap
def test_refusals_and_bad_requests_leave_the_gateway_working(launcher, serve, addresses):
    launcher.config["allowedDomains"] = [f"127.0.0.1:{(port := serve(lambda *_: None))}", "gone.test"]
    targets = [f"{HOST}:443", "gone.test:443", "a:b", "[", "*:1", f"127.0.0.1:{port}"]

    output = client(launcher, f"for target in {targets}: ask(f'CONNECT {{target}} HTTP/1.1')")

    assert output == "403 502 400 400 400 200"
    assert launcher.refusals == [("allowedDomains", HOST)]


@in_bubblewrap
@pytest.mark.parametrize(("password", "output"), [("p%40ss", "200 b'hello'"), ("wrong", "502 b'Could not reach")])
def test_the_servers_proxy_is_used_and_its_password_stays_outside(
    launcher, serve, addresses, monkeypatch, password, output
):
    heard = []

    def proxy(reader, writer):
        heard.append(read_head(reader))
        is_known = base64.b64encode(b"me:p@ss") in heard[0]
        writer.write(OK if is_known else b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
        heard.append(reader.read())
        writer.write(heard[1])

    monkeypatch.setenv("HTTPS_PROXY", f"http://me:{password}@127.0.0.1:{serve(proxy)}")
    launcher.config["allowedDomains"] = [HOST]

    said = client(launcher, f"print(rest(ask('CONNECT {HOST}:443 HTTP/1.1'), b'hello'), os.environ)")

    assert said.startswith(output)
    assert password not in said
    assert wait_until(lambda: len(heard) == 2, 10)
    assert heard[0].startswith(f"CONNECT {HOST}:443 ".encode())
    assert heard[1] == (b"hello" if "200" in output else b"")


@in_bubblewrap
def test_a_proxy_address_that_cannot_be_used_is_named_and_not_quoted(launcher, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter2/x@127.0.0.1")
    launcher.config["allowedDomains"] = [HOST]

    output = client(launcher, f"print(rest(ask('CONNECT {HOST}:443 HTTP/1.1')))")

    assert ("HTTPS_PROXY must be" in output, "hunter2" in output) == (True, False)


@in_bubblewrap
def test_connections_that_are_left_open_leak_nothing(launcher, serve):
    launcher.config["allowedDomains"] = [f"127.0.0.1:{(port := serve(lambda reader, writer: reader.read(1)))}"]
    assert launcher.can("true")

    def in_use():
        return psutil.Process().num_fds(), threading.active_count()

    before = in_use()
    client(launcher, f"links = [socket.create_connection(('127.0.0.1', {port})) for _ in range(150)]")
    launcher.start("absent")

    assert wait_until(lambda: in_use() <= before, 10), (before, in_use())
    gc.collect()  # An unclosed socket would warn, and warnings are errors.


@in_bubblewrap
def test_the_whole_network_is_a_switch(launcher, serve):
    reach = (
        sys.executable,
        "-ISc",
        f"import socket; socket.create_connection(('127.0.0.1', {serve(lambda *_: None)}))",
    )
    assert not launcher.can(*reach)

    launcher.config["networkAccess"] = True

    assert launcher.can(*reach)


@pytest.mark.parametrize(
    ("entry", "host", "port", "is_allowed"),
    [
        ("Example.com.", "example.com", 443, True),
        ("example.com", "a.example.com", 443, False),
        ("*.example.com", "a.b.example.com", 443, True),
        ("*.example.com", "badexample.com", 443, False),
        ("example.com:8443", "example.com", 443, False),
        ("[::1]:80", "::1", 80, True),
    ],
)
def test_what_an_entry_allows(entry, host, port, is_allowed):
    assert HostRule.parse(entry).allows(host, port) == is_allowed


@pytest.mark.parametrize("entry", ["", "https://example.com", "example.com/a", "a.*.com", "example.com:0", "a:65536"])
def test_what_is_no_entry(entry):
    assert HostRule.parse(entry) is None


def test_which_addresses_are_this_machines():
    own = ["localhost", "127.0.0.2", "::1", "::ffff:127.0.0.1", "0.0.0.0", "169.254.1.1", "fe80::1%eth0"]

    assert list(filter(is_this_machine, [*own, "203.0.113.9", "example.com"])) == own
