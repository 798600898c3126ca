"""Task events, from their cause to a service on loopback."""

import hashlib
import hmac
import io
import logging
import re

import pytest
from django.db import transaction

from agents.models import Notice
from agents.services.activity import notify_board
from paperclip.lib.signing import is_signed
from paperclip.notifications import digest
from paperclip.notifications.models import Delivery
from paperclip.notifications.webhooks import services, transport
from paperclip.transfer.csv.importing import import_tasks
from tasks.events import EVENT_TYPES
from tests.admin.support import Admin
from tests.notifications.support import PASSWORD, PATH_TOKEN, Endpoint, add_channel, deliver_all
from tests.secrets.support import database_dump
from tests.stack.instance import free_port
from tests.test_docs import ROOT
from tests.world import ok, refused


def subscribe(world, endpoint, *events):
    chosen = {"events": events} if events else {}
    return ok(world.board.post("{C}/webhooks", url=endpoint.web_url, **chosen), 201)


def types(endpoint):
    deliver_all()
    found, endpoint.received[:] = [event["type"].removeprefix("issue.") for event in endpoint.received], []
    return found


def log_of(world, webhook):
    return ok(world.board.get(f"/webhooks/{webhook['id']}/deliveries"))


def test_an_event_is_signed_and_says_what_happened(world, endpoint):
    secret = subscribe(world, endpoint, "issue.status.done")["secret"]
    task = world.task(world.backend, title="Lỗi đăng nhập")
    finished = world.finish(world.backend, task)
    deliver_all()
    [(headers, body)], [event] = endpoint.requests, endpoint.received
    signed = headers["X-Paperclip-Timestamp"].encode() + b"." + body
    assert headers["X-Paperclip-Signature"] == "sha256=" + hmac.new(secret.encode(), signed, hashlib.sha256).hexdigest()
    assert (headers["X-Paperclip-Event"], headers["X-Paperclip-Event-Id"]) == ("issue.status.done", event["id"])
    assert event["changes"] == {"status": {"from": "in_progress", "to": "done"}}
    assert event["comment"] == {"id": finished["comment"]["id"], "body": "Finished and checked."}
    run_id = finished["comment"]["createdByRunId"]
    assert event["actor"] == {"type": "agent", "id": str(world.backend.id), "name": "Backend", "runId": run_id}
    assert event["issue"].pop("url").endswith("/ACME/issues/ACME-1")
    assert event["issue"] == {name: finished[name] for name in event["issue"]}


def test_the_events_of_a_tasks_life(world, endpoint, clock):
    subscribe(world, endpoint)
    task = world.task()
    assert types(endpoint) == ["created"]
    ok(world.board.edit(task, priority="high", offeredToAgentIds=["backend", "frontend"]))
    assert types(endpoint) == ["updated", "assigned", "status.todo"]
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        assert types(endpoint) == ["assigned", "status.in_progress"]
        ok(run.move(task, "blocked"))
    assert types(endpoint) == ["commented", "status.blocked", "escalated"]
    clock.pass_deadline()
    assert [kind for kind in types(endpoint) if kind != "commented"] == ["escalated"]
    world.task(world.designer, parentId=task["id"])
    assert types(endpoint) == ["created", "assigned"]
    ok(world.board.move(task, "cancelled"))
    assert types(endpoint).count("status.cancelled") == 2


def test_imported_tasks_are_announced_and_previewed_ones_are_not(world, endpoint):
    subscribe(world, endpoint)
    for is_preview, expected in ((True, []), (False, ["created", "assigned", "created"])):
        sheet = io.BytesIO(b"Title,Assignee\nOne,Backend\nTwo,\n")
        import_tasks(actor=world.actor, company_id=world.company.id, file=sheet, is_preview=is_preview)
        assert types(endpoint) == expected


def test_a_persons_id_is_text_as_in_the_api(world, endpoint):
    subscribe(world, endpoint, "issue.assigned")
    ok(world.board.edit(world.task(), assigneeUserId=str(world.user.id)))
    deliver_all()
    assert endpoint.received[0]["changes"] == {"assigneeUserId": {"from": None, "to": str(world.user.id)}}


def test_an_event_stands_or_falls_with_its_cause(world, endpoint):
    subscribe(world, endpoint)
    task = world.task()
    assert refused(world.board.edit(task, comment="Said first.", goalId=task["id"])) == (422, "unknown_reference")
    with transaction.atomic():
        world.task()
        transaction.set_rollback(True)
    assert types(endpoint) == ["created"]


def test_each_gets_only_what_it_chose_from_its_own_company(world, other_world, endpoint):
    subscribe(world, endpoint, "issue.commented")
    with Endpoint() as second, Endpoint() as theirs, Endpoint() as chat:
        subscribe(world, second, "issue.created")
        subscribe(other_world, theirs)
        ok(world.board.say(world.task(world.backend), "Hello."))
        notify_board(world.company, "blocked", "For people")
        add_channel(world, chat.url)
        assert [types(one) for one in (endpoint, second, theirs)] == [["commented"], ["created"], []]
        assert [message["title"] for message in chat.received] == ["For people"]
    assert "issue.assigned" not in world.notices()


def test_nothing_is_stored_once_nobody_listens(world, endpoint):
    first, second = subscribe(world, endpoint), subscribe(world, endpoint)
    assert digest.subscribers() == []
    world.task()
    ok(world.board.patch(f"/webhooks/{first['id']}", enabled=False))
    ok(world.board.delete(f"/webhooks/{second['id']}"))
    world.task()
    assert (types(endpoint), Notice.objects.count()) == ([], 1)
    ok(world.board.patch(f"/webhooks/{first['id']}", enabled=True, events=["issue.assigned"]))
    world.task(world.backend)
    assert types(endpoint) == ["assigned"]


def test_a_retry_is_the_same_event_signed_anew(world, endpoint, clock):
    webhook, endpoint.status = subscribe(world, endpoint), 503
    world.task()
    deliver_all()
    assert [(one["status"], one["lastError"]) for one in log_of(world, webhook)] == [
        ("pending", "The service answered with status 503.")
    ]
    secret, endpoint.status = ok(world.board.post(f"/webhooks/{webhook['id']}/rotate-secret"))["secret"], 204
    clock.advance(600)
    deliver_all()
    (_, first), (headers, second) = endpoint.requests
    assert first == second
    assert (is_signed(secret, headers, second), is_signed(webhook["secret"], headers, second)) == (True, False)
    [logged] = log_of(world, webhook)
    assert (logged["status"], logged["attempts"], logged["event"]["id"]) == ("sent", 2, endpoint.received[0]["id"])


def test_a_redirect_is_not_followed(world, endpoint):
    with Endpoint() as elsewhere:
        endpoint.status, endpoint.location = 307, elsewhere.web_url
        reply = world.board.post(f"/webhooks/{subscribe(world, endpoint)['id']}/test")
    assert (refused(reply), elsewhere.received) == ((422, "delivery_failed"), [])
    assert "Redirects are not followed" in reply.json()["error"]


@pytest.mark.parametrize(("behaviour", "outcome"), [("hang", "pending"), ("trickle", "sent")])
def test_no_reply_holds_a_sender(world, monkeypatch, behaviour, outcome):
    if behaviour == "hang":
        monkeypatch.setattr(transport, "TIMEOUT_SEC", 0.5)
    with Endpoint(behaviour) as slow:
        subscribe(world, slow)
        world.task()
        deliver_all()
    assert Delivery.objects.get().status == outcome


def test_the_secret_and_the_url_are_never_shown_stored_or_logged_in_clear(world, endpoint, caplog):
    caplog.set_level(logging.INFO)
    webhook = subscribe(world, endpoint)
    path, dead = f"/webhooks/{webhook['id']}", f"127.0.0.1:{free_port()}"
    ok(world.board.patch(path, url=webhook["url"], name="Mine"))
    assert ok(world.board.post(f"{path}/test"))["event"]["type"] == "test"
    assert endpoint.requests[0][0]["Authorization"].startswith("Basic ")
    ok(world.board.patch(path, url=f"http://board:{PASSWORD}@{dead}/{PATH_TOKEN}"))
    failure = world.board.post(f"{path}/test").text
    assert dead in failure
    replies = [world.board.get(one).text for one in (path, "{C}/webhooks", f"{path}/deliveries", "{C}/activity")]
    everything = "".join([failure, *replies, caplog.text, database_dump()])
    assert [word for word in (webhook["secret"], PASSWORD, PATH_TOKEN) if word in everything] == []


def test_only_its_board_manages_a_webhook(world, other_world, endpoint):
    webhook, agent = subscribe(world, endpoint), world.run(world.ceo)
    own = [("get", ""), ("patch", ""), ("delete", ""), ("post", "/test"), ("post", "/rotate-secret")]
    calls = [(method, f"/webhooks/{webhook['id']}{rest}") for method, rest in [*own, ("get", "/deliveries")]]
    calls += [(method, f"/companies/{world.company.id}/webhooks") for method in ("get", "post")]
    for caller, status in ((agent, 403), (other_world.board, 404)):
        assert {caller.call(*call, {"url": endpoint.web_url}).status_code for call in calls} == {status}
    assert world.board.delete(f"/notification-channels/{webhook['id']}").status_code == 404
    assert world.board.delete(f"/webhooks/{add_channel(world).id}").status_code == 404
    assert len(ok(world.board.get("{C}/notification-channels"))) == len(ok(world.board.get("{C}/webhooks"))) == 1


def test_bad_input_is_refused(world, endpoint, monkeypatch):
    for url in ("127.0.0.1/hook", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:99999/", "http://127.0.0.1/a b"):
        assert refused(world.board.post("{C}/webhooks", url=url)) == (422, "invalid_url")
    assert refused(world.board.post("{C}/webhooks", url=endpoint.web_url, events=[])) == (422, "invalid_events")
    assert refused(world.board.post("{C}/webhooks", url=endpoint.web_url, events=["done"]))[0] == 400
    monkeypatch.setattr(services, "MAX_WEBHOOKS", 1)
    subscribe(world, endpoint)
    assert refused(world.board.post("{C}/webhooks", url=endpoint.web_url)) == (422, "too_many")


def test_the_admin(world, endpoint):
    board, listing = Admin(world.user), "/admin/notifications/webhook/"
    added = board.open(f"{listing}add/").save(name="Mine", url=endpoint.web_url)
    [webhook] = ok(world.board.get("{C}/webhooks"))
    assert webhook["events"] == list(EVENT_TYPES)
    board.open(listing, webhook).follow("Edit").save(events=["issue.created"])
    world.task(world.backend)
    assert types(endpoint) == ["created"]
    assert is_signed(re.search(r"whsec_\w+", added.html)[0], *endpoint.requests[0])
    tested = board.open(listing, webhook).press("Send a test")
    assert (types(endpoint), "whsec_" in tested.html, PATH_TOKEN in tested.html) == (["test"], False, False)
    assert "Mine" not in board.open("/admin/notifications/channel/")
    board.open(listing).act("Remove", webhook).press("Remove")
    world.task()
    assert world.notices() == ["issue.created", "test"]


def test_the_manual_lists_every_type():
    manual = (ROOT / "docs" / "webhooks.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`(issue\.[\w.]+)`", manual)) == set(EVENT_TYPES)
