"""Claiming and retrying, whatever carries the message."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from agents.services.activity import notify_board
from paperclip.notifications import outbox
from paperclip.notifications.models import Delivery
from tests.notifications.support import add_channel, deliver_all
from tests.world import ok


class Carrier:
    def __init__(self, refuses=()):
        self.refuses, self.tried = refuses, []

    def __call__(self, delivery):
        self.tried.append(delivery.notice.title)
        if delivery.notice.title in self.refuses:
            raise outbox.Undelivered("No.")


def announce(world, *titles):
    for title in titles:
        notify_board(world.company, "blocked", title)
    outbox.fan_out()


def statuses():
    return list(Delivery.objects.order_by("id").values_list("status", flat=True))


def test_a_notice_goes_only_to_its_companys_channels_that_are_on(world, other_world):
    wanted = [add_channel(world), add_channel(world)]
    add_channel(world, enabled=False)
    add_channel(other_world)
    announce(world, "Help")
    assert {delivery.channel for delivery in Delivery.objects.all()} == set(wanted)


def test_retries_back_off_until_one_arrives(world, clock):
    add_channel(world)
    announce(world, "Help")
    carrier, attempts = Carrier(refuses=["Help"]), []
    for seconds in (0, 3, 3, 8, 3, 18, 3):
        clock.advance(seconds)
        deliver_all(carrier)
        attempts.append(len(carrier.tried))
    assert attempts == [1, 1, 2, 2, 3, 3, 4]

    clock.advance(41)
    deliver_all(Carrier())
    assert Delivery.objects.values_list("status", "attempts", "last_error").get() == ("sent", 5, "")


def test_a_refused_message_does_not_hold_up_those_behind_it(world, clock):
    add_channel(world)
    announce(world, "Bad", "Good")
    carrier = Carrier(refuses=["Bad"])
    deliver_all(carrier)
    assert carrier.tried == ["Bad"]
    clock.advance(6)
    deliver_all(carrier)
    assert statuses() == ["pending", "sent"]


def test_a_channel_dead_for_a_day_gives_up_and_the_board_can_retry(world, clock):
    add_channel(world)
    announce(world, "Old")
    dead = Carrier(refuses=["Old", "New"])
    clock.advance(3 * 86400)  # time for which the server was off is not held against the channel
    deliver_all(dead)
    assert statuses() == ["pending"]
    clock.advance(86401)
    announce(world, "New")
    deliver_all(dead)
    assert statuses() == ["failed", "pending"]

    ok(world.board.post(f"/notification-deliveries/{Delivery.objects.get(status='failed').id}/retry"))
    deliver_all(Carrier())
    assert statuses() == ["sent", "sent"]


def test_a_message_whose_sender_died_is_sent_when_the_lease_ends(world, clock):
    channel = add_channel(world)
    announce(world, "Help")
    lost = outbox.claim(channel.id)
    assert outbox.claim(channel.id) is None
    clock.advance(46)
    deliver_all(Carrier())
    outbox.record_attempt(lost, "A late failure.")
    channel.refresh_from_db()
    assert (statuses(), channel.failures) == (["sent"], 0)


def test_failing_channels_leave_room_for_working_ones_and_all_leave_room_for_ticks(world):
    failing = [add_channel(world, failures=1) for _ in range(10)]
    working = [add_channel(world) for _ in range(10)]
    announce(world, "Help")
    claimed = [sum(outbox.claim(channel.id) is not None for channel in group) for group in (failing, working)]
    assert claimed == [3, 5]


def test_racing_workers_send_each_message_once_and_outside_any_transaction(live_world):
    add_channel(live_world)
    titles, sent = [f"Notice {number}" for number in range(15)], []
    for title in titles:
        notify_board(live_world.company, "blocked", title)

    def work(_):
        deliver_all(lambda delivery: sent.append((delivery.notice.title, connection.connection)))
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sent == [(title, None) for title in titles]
