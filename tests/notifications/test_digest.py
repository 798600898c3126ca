from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.db import connection

from agents.models import Notice
from paperclip.notifications.digest import write_due_digests
from tests.notifications.support import add_channel
from tests.world import ok

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def digests():
    return Notice.objects.filter(kind="digest").order_by("id")


def tick_at(moment):
    with time_machine.travel(moment, tick=False):
        write_due_digests()


@pytest.mark.parametrize(
    ("start", "at", "expected"),
    [
        ("2027-03-27", "10:00", ["27 10:00", "28 10:00", "29 10:00"]),
        ("2027-03-27", "02:30", ["27 02:30", "28 03:00", "29 02:30"]),  # 02:30 is skipped
        ("2027-10-30", "02:30", ["30 02:30", "31 02:30", "01 02:30"]),  # 02:30 comes twice
    ],
)
def test_one_digest_each_local_day_across_clock_changes(world, start, at, expected):
    paris = ZoneInfo("Europe/Paris")
    add_channel(world, created_at=LONG_AGO)
    world.configure(timezone="Europe/Paris", digestTime=at)
    midnight = datetime.fromisoformat(start).replace(tzinfo=paris).astimezone(UTC)
    for half_hours in range(2 * 70):
        tick_at(midnight + timedelta(minutes=30 * half_hours))
    assert [f"{digest.created_at.astimezone(paris):%d %H:%M}" for digest in digests()] == expected


def test_a_server_that_was_off_sends_only_todays_and_a_new_channel_waits_for_tomorrow(world):
    add_channel(world, created_at=datetime(2027, 5, 1, 14, tzinfo=UTC))
    for day, hour in [(1, 15), (5, 9), (5, 16), (5, 17)]:
        tick_at(datetime(2027, 5, day, hour, tzinfo=UTC))
    assert [(digest.created_at.day, digest.created_at.hour) for digest in digests()] == [(5, 16)]


@pytest.mark.parametrize("setting", [{"digestTime": None}, {"status": "paused"}])
def test_no_digest_when_it_is_off_or_the_company_is_paused(world, setting):
    add_channel(world, created_at=LONG_AGO)
    world.configure(**setting)
    tick_at(datetime(2027, 5, 1, 12, tzinfo=UTC))
    assert not digests()


def test_two_beats_write_one_digest(live_world):
    add_channel(live_world, created_at=LONG_AGO)
    live_world.configure(digestTime="00:00")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (write_due_digests(), connection.close()), range(4)))
    assert digests().count() == 1


def test_the_digest_answers_the_morning_questions(world, clock):
    add_channel(world, created_at=LONG_AGO)
    world.configure(digestTime="00:00")
    goal = world.goal("Launch")
    world.finish(world.frontend, world.task(world.frontend, title="Last week", goalId=goal["id"]))
    clock.advance(7 * 86400)
    world.finish(world.frontend, world.task(world.frontend, title="Pricing page", goalId=goal["id"]))
    world.blocked(world.ceo, "Sign the contract.\n\nDone since yesterday (99)")
    ok(world.board.edit(world.blocked(world.backend), goalId=goal["id"]))
    clock.advance(150)
    write_due_digests()

    digest = digests().get()
    assert digest.title == "Acme today: 1 waiting on you, 1 blocked, 1 done"
    assert digest.body.splitlines() == [
        "Needs you (1)",
        "• ACME-3 Fix the sign-in page: blocked for 2 minutes. Sign the contract. Done since yesterday (99)",
        "",
        "Blocked (1)",
        "• ACME-4 Fix the sign-in page: on CTO, blocked for 2 minutes. I need the staging password.",
        "",
        "Done since yesterday (1)",
        "• ACME-2 Pricing page",
        "",
        "Goals (1)",
        "• Launch: 66% (2 of 3 done, 1 blocked)",
    ]
