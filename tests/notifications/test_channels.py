"""Channels through the API, with Apprise calling real servers on loopback."""

import pytest
from django.conf import settings

from agents.services.activity import notify_board
from paperclip.notifications import transport
from paperclip.notifications.models import Channel
from tests.notifications.support import PASSWORD, PATH_TOKEN, Endpoint, add_channel, deliver_all
from tests.world import ok, refused

CHANNELS, LOG = "{C}/notification-channels", "{C}/notification-deliveries"


def failed_test(world, url):
    reply = world.board.post(f"/notification-channels/{add_channel(world, url).id}/test")
    assert refused(reply) == (422, "delivery_failed")
    return reply.json()["error"]


def test_a_task_that_reaches_the_board_is_sent_once_with_its_reason_and_link(world, endpoint):
    ok(world.board.post(CHANNELS, url=endpoint.url), 201)
    world.blocked(world.ceo, "Cần mật khẩu staging.")
    deliver_all()
    deliver_all()

    [message] = endpoint.received
    assert message["title"] == "Blocked: ACME-1 Fix the sign-in page"
    assert message["message"] == f"Cần mật khẩu staging.\n\n{settings.PUBLIC_URL}/ACME/issues/ACME-1"
    assert [(entry["kind"], entry["status"]) for entry in ok(world.board.get(LOG))] == [("blocked", "sent")]


def test_the_url_is_never_shown_again_even_by_a_service_that_repeats_it(world, endpoint, caplog):
    endpoint.status, endpoint.answer = 403, f"invalid_token at /{PATH_TOKEN} for {PASSWORD}".encode()
    path = f"/notification-channels/{add_channel(world).id}"
    replies = [world.board.patch(path, url=endpoint.url), test := world.board.post(f"{path}/test")]
    replies += [world.board.get(listed) for listed in (path, CHANNELS, LOG, "{C}/activity")]

    assert "403" in test.json()["error"]
    assert "invalid_token" in test.json()["error"]
    assert "channel.updated" in replies[-1].text
    everything = caplog.text + "".join(reply.text for reply in replies)
    assert PASSWORD not in everything
    assert PATH_TOKEN not in everything


def test_a_url_encrypted_with_a_lost_key_says_so(world, settings):
    channel = add_channel(world)
    settings.ENCRYPTION_KEY = "another"
    assert "another key" in world.board.post(f"/notification-channels/{channel.id}/test").json()["error"]


def test_saving_what_was_read_keeps_the_url(world):
    channel = add_channel(world)
    path = f"/notification-channels/{channel.id}"
    ok(world.board.patch(path, **ok(world.board.get(path)) | {"name": "Pager"}))
    assert Channel.objects.values_list("name", "url").get() == ("Pager", channel.url)


@pytest.mark.parametrize("url", [f"nonsense://{PATH_TOKEN}", f"tgram://{PATH_TOKEN}", PATH_TOKEN, "json://a json://b"])
def test_an_unusable_url_is_refused_without_being_repeated(world, url):
    reply = world.board.post(CHANNELS, url=url)
    assert refused(reply) == (422, "invalid_url")
    assert PATH_TOKEN.lower() not in reply.text.lower()
    assert not Channel.objects.exists()


def test_a_test_that_arrives_clears_the_failure(world, endpoint):
    channel = add_channel(world, endpoint.url, failures=3, last_error="Refused.")
    assert ok(world.board.post(f"/notification-channels/{channel.id}/test"))["status"] == "sent"
    assert endpoint.received[0]["title"] == "Test from Paperclip"
    assert ok(world.board.get(CHANNELS))[0]["lastError"] is None


def test_a_test_names_a_refused_connection(world):
    with Endpoint() as gone:
        pass
    assert "Connection refused" in failed_test(world, gone.url)


def test_a_test_names_a_timeout(world):
    with Endpoint("hang") as hanging:
        assert "timed out" in failed_test(world, hanging.url + "?rto=0.2")


def test_an_answer_that_never_ends_is_cut_off(world, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT_SEC", 2)
    with Endpoint("trickle") as trickling:
        assert "within 2 seconds" in failed_test(world, trickling.url)


def test_text_from_agents_pings_nobody_and_leaves_room_for_the_link(world, endpoint):
    add_channel(world, f"mmost://127.0.0.1:{endpoint.server_port}/token")
    text = "@channel <!here> <@U1> [pay](http://a.invalid) **now** me@a.invalid " + "*" * 1900
    notify_board(world.company, "blocked", "@everyone\nlook", text)
    deliver_all()

    sent = endpoint.received[0]["text"]
    assert not [live for live in ("@channel", "@everyone", "<!", "<@", "](", "**") if live in sent]
    assert "@everyone look" in sent.replace("\N{ZERO WIDTH SPACE}", "")
    assert "me@a.invalid" in sent
    assert len(sent) <= 4000
    assert sent.endswith(f"{settings.PUBLIC_URL}/ACME/")


def test_removing_a_channel_erases_its_url_and_keeps_its_log(world):
    channel = add_channel(world, resting_until="2999-01-01T00:00Z")
    notify_board(world.company, "blocked", "Help")
    deliver_all()
    ok(world.board.delete(f"/notification-channels/{channel.id}"))

    assert Channel.objects.get().url == ""
    assert ok(world.board.get(CHANNELS)) == []
    [entry] = ok(world.board.get(f"{LOG}?status=cancelled&channelId={channel.id}"))
    assert refused(world.board.post(f"/notification-deliveries/{entry['id']}/retry")) == (409, "channel_off")


def test_only_this_companys_board_has_access(world, other_world):
    path = f"/notification-channels/{add_channel(world).id}"
    company = f"/companies/{world.company.id}"
    calls = [("get", path), ("patch", path), ("delete", path), ("post", f"{path}/test")]
    calls += [("get", f"{company}/notification-{rows}") for rows in ("channels", "deliveries")]
    calls += [("post", f"{company}/notification-channels")]
    with world.run(world.ceo) as ceo:
        for caller, status in [(ceo, 403), (other_world.board, 404)]:
            assert {caller.call(*call, {"url": "json://127.0.0.1:1"}).status_code for call in calls} == {status}
