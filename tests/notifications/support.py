import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paperclip.notifications import outbox, transport
from paperclip.notifications.models import Channel

PASSWORD, PATH_TOKEN = "hunter2pass", "T0kenInThePath"


class Endpoint(ThreadingHTTPServer):
    """A web service on loopback. Set `status`, `location` and `answer`; `behaviour` may be "hang" or "trickle"."""

    def __init__(self, behaviour="answer"):
        super().__init__(("127.0.0.1", 0), Handler)
        self.behaviour, self.status, self.answer = behaviour, 200, b""
        self.received, self.closing = [], threading.Event()
        self.requests, self.location = [], None
        self.web_url = f"http://board:{PASSWORD}@127.0.0.1:{self.server_port}/{PATH_TOKEN}"
        self.url = f"json://board:{PASSWORD}@127.0.0.1:{self.server_port}/{PATH_TOKEN}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02]).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((self.headers, body))
        server.received.append(json.loads(body))
        if server.behaviour == "hang":
            server.closing.wait(60)
            return
        self.send_response(server.status)
        if server.location:
            self.send_header("Location", server.location)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(server.answer)
            while server.behaviour == "trickle" and not server.closing.wait(0.2):
                self.wfile.write(b".")

    def log_message(self, *_):
        pass


def add_channel(world, url="json://127.0.0.1:1/unused", **fields):
    """Without the check of the URL, which starts a process."""
    return Channel.objects.create(company=world.company, url=url, service="JSON", **{"name": "Ops", **fields})


def deliver_all(send=transport.send):
    outbox.fan_out()
    for channel in Channel.objects.order_by("id"):
        outbox.deliver(channel.id, send)
