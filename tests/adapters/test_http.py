"""The `http` adapter, against a service on loopback."""

import hashlib
import hmac
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.db import connection
from django.utils import timezone

from agents.models import Run
from paperclip.adapters import run_context
from paperclip.adapters.http import REPLY_LIMIT
from paperclip.heartbeats.scheduler import recover_runs
from paperclip.lib.signing import is_signed, signed_headers
from paperclip.secrets.masking import REDACTED
from paperclip.stack.processes import wait_until
from tests.secrets.support import PLANTED, attend, configure, database_dump, output_of, plant, reference
from tests.stack.instance import free_port
from tests.world import Api, ok, refused


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.sent = json.loads(self.body)
        self.agent = Api(self.sent["apiKey"])
        self.server.requests.append(self)
        try:
            with suppress(ConnectionError):
                self.server.behave(self)
        finally:
            connection.close()

    do_PUT = do_POST

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def finish_run(self, **body):
        return self.agent.post(f"/heartbeat-runs/{self.sent['runId']}/finish", **body)

    def wait_for_hang_up(self):
        self.connection.settimeout(20)
        self.rfile.read(1)

    def log_message(self, *_):
        pass


@pytest.fixture
def service(live_world, monkeypatch):
    """Set its `behave` to a function of the request. Its `agent` is hired to call it."""
    monkeypatch.setattr(run_context, "CHECK_IN_SEC", 0.1)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.requests, server.behave = False, [], lambda request: request.answer(200)
        server.url = f"http://127.0.0.1:{server.server_port}/wake"
        server.agent = live_world.hire("Hook", live_world.cto, adapter_type="http", adapter_config={"url": server.url})
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_request_is_signed_and_carries_what_the_agent_needs(live_world, service):
    world, agent = live_world, service.agent
    task = world.task(agent)
    ok(configure(world, agent, method="PUT", payloadTemplate={"team": "Đà Nẵng", "runId": "mine"}))

    def work(request):
        ok(request.agent.checkout(request.sent["inbox"][0]))
        ok(request.agent.move(task, "done"))
        request.answer(200, b"All done.")

    service.behave = work
    run, (request,) = attend(agent), service.requests
    assert (run.status, run.stdout_excerpt, world.status(task)) == ("succeeded", "All done.", "done")
    assert (request.command, request.sent["team"], request.sent["runId"]) == ("PUT", "Đà Nẵng", str(run.id))
    assert request.agent.get("/agents/me").status_code == 401

    secret = ok(world.board.post(f"/agents/{agent.id}/signing-secret"))["signingSecret"]
    timestamp = request.headers["X-Paperclip-Timestamp"]
    digest = hmac.new(secret.encode(), timestamp.encode() + b"." + request.body, hashlib.sha256).hexdigest()
    assert request.headers["X-Paperclip-Signature"] == f"sha256={digest}"
    assert abs(int(timestamp) - time.time()) < 60
    other = world.hire("Other", adapter_type="http")
    assert ok(world.board.post(f"/agents/{other.id}/signing-secret"))["signingSecret"] != secret


def test_a_signature_binds_the_secret_the_body_and_the_time(clock):
    headers = signed_headers("secret", b"body")
    assert is_signed("secret", headers, b"body")
    assert not is_signed("other", headers, b"body")
    assert not is_signed("secret", headers, b"other")
    assert not is_signed("secret", {}, b"body")
    clock.advance(302)
    assert not is_signed("secret", headers, b"body")
    assert not is_signed("secret", headers | {"X-Paperclip-Timestamp": str(int(time.time()))}, b"body")


def test_headers_and_the_signing_secret_are_sent_but_never_kept_or_shown(live_world, service):
    world, own = live_world, "a-signing-secret-of-our-own"
    headers = {"Authorization": "Bearer plain-0a1b2c3d4e5f", "x-api-key": reference(plant(world))}
    read = ok(configure(world, service.agent, headers=headers, signingSecret=own))
    ok(configure(world, service.agent, **read["adapterConfig"]))
    service.behave = lambda request: request.answer(500, f"{request.headers}{own}".encode() + request.body)

    run, (request,) = attend(service.agent), service.requests
    assert (request.headers["Authorization"], request.headers["X-Api-Key"]) == (headers["Authorization"], PLANTED)
    assert is_signed(own, request.headers, request.body)
    assert (run.status, run.error) == ("failed", "The service answered with status 500.")
    assert output_of(run).count(REDACTED) == 4
    kept = database_dump() + str(read)
    assert [value for value in (own, PLANTED, "0a1b2c3d4e5f", request.sent["apiKey"]) if value in kept] == []
    assert refused(world.board.post(f"/agents/{service.agent.id}/signing-secret")) == (409, "own_secret")


def test_202_leaves_the_run_open_until_finish(live_world, service, clock):
    task = live_world.task(service.agent)
    service.behave = lambda request: request.answer(202, b"Queued. ")
    run, (request,) = attend(service.agent), service.requests
    for _ in range(2):
        clock.advance(14 * 60)
        recover_runs()
        ok(request.agent.checkout(task))
    ok(request.agent.move(task, "done"))
    assert ok(request.finish_run(summary="Done."))["status"] == "succeeded"
    assert output_of(run) == "Queued. Done."


def test_an_open_run_that_goes_quiet_is_ended(live_world, service, clock):
    service.behave = lambda request: request.answer(202)
    run = attend(service.agent)
    clock.advance(15 * 60 + 1)
    recover_runs()
    assert live_world.fresh(run).error_code == "lease_lost"


@pytest.mark.parametrize("then", [lambda request: request.answer(202, b" Queued."), Handler.wait_for_hang_up])
def test_a_finish_before_the_answer_stands(service, then):
    service.behave = lambda request: (ok(request.finish_run(summary="Quick.")), then(request))
    run = attend(service.agent)
    assert (run.status, run.error, run.lease_expires_at) == ("succeeded", "", None)
    assert output_of(run).startswith("Quick.")


def test_while_it_waits_the_lease_is_renewed_and_cancel_is_obeyed(live_world, service):
    def stall(request):
        asked = timezone.now()
        assert wait_until(lambda: Run.objects.get().lease_expires_at > asked + Run.LEASE, 10)
        ok(live_world.board.post(f"/heartbeat-runs/{request.sent['runId']}/cancel"))
        request.wait_for_hang_up()

    service.behave, started = stall, time.monotonic()
    run = attend(service.agent)
    assert (run.status, run.lease_expires_at) == ("cancelled", None)
    assert time.monotonic() - started < 15


def test_the_timeout_covers_an_answer_that_trickles(live_world, service):
    def trickle(request):
        request.answer(200)
        while True:
            request.wfile.write(b".")
            time.sleep(0.05)

    service.behave = trickle
    ok(configure(live_world, service.agent, timeoutMs=500))
    assert attend(service.agent).status == "timed_out"


def test_an_endless_answer_is_cut(service):
    def flood(request):
        request.answer(200)
        while True:
            request.wfile.write(b"x" * 65536)

    service.behave = flood
    output = output_of(attend(service.agent))
    assert len(output) < 2 * REPLY_LIMIT
    assert output.endswith("cut here, at 1 MB.\n")


def test_a_redirect_is_not_followed(service):
    service.behave = lambda request: request.answer(307, Location=f"{service.url}/elsewhere")
    assert "Redirects are not followed" in attend(service.agent).error
    assert len(service.requests) == 1


def test_a_service_that_is_down_fails_the_run_and_keeps_its_mentions(live_world, service):
    task, address = live_world.task(), f"127.0.0.1:{free_port()}"
    ok(live_world.board.say(task, "@hook what do you think?"))
    ok(configure(live_world, service.agent, url=f"http://{address}/"))
    assert attend(service.agent).error.startswith(f"The request to {address} failed: ")
    ok(configure(live_world, service.agent, url=service.url))
    attend(service.agent)
    assert [item["action"] for item in service.requests[0].sent["inbox"]] == ["reply"]
    assert live_world.inbox(service.agent) == []


def test_a_header_that_cannot_be_sent_is_named_without_its_value(live_world, service):
    ok(configure(live_world, service.agent, headers={"X-Key": "one\r\nX-Other: two"}))
    assert attend(service.agent).error == "The value of the header X-Key must be one line of ASCII."
    assert service.requests == []


@pytest.mark.parametrize(
    "config",
    [
        *({"url": url} for url in ("file:///x", "127.0.0.1/wake", "http://[", "http://127.0.0.1:x", "http://a:b@c/")),
        {"method": "GET"},
        {"headers": {"Two words": "x"}},
        {"headers": {"content-length": "1"}},
        {"signingSecret": "short"},
        {"payloadTemplate": []},
    ],
)
def test_bad_settings_are_refused_by_name(world, config):
    reply = world.board.post("{C}/agents", name="Hook", adapterType="http", adapterConfig=config)
    assert refused(reply) == (400, "validation_error")
    assert f"adapterConfig.{next(iter(config))}" in reply.json()["error"]
