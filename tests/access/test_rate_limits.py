from datetime import UTC, datetime

import pytest
import time_machine
from django.core.cache import cache
from django.test import Client

from paperclip.lib.rate_limits import AGENT_WRITES
from tests.world import ok, refused


@pytest.fixture(autouse=True)
def window():
    """At the start of a window, so that none ends in mid-test."""
    with time_machine.travel(datetime(2030, 1, 1, tzinfo=UTC)) as clock:
        yield clock
    cache.clear()


def test_a_runaway_agent_is_slowed_and_nobody_else(world):
    task, run = world.task(world.backend), world.run(world.backend)
    for _ in range(AGENT_WRITES.limit - 1):
        AGENT_WRITES.count_call(world.backend.id)
    ok(run.say(task, "The last one."))
    assert refused(run.say(task, "One more.")) == (429, "rate_limited")
    ok(run.read(task))
    ok(world.run(world.cto).say(task, "Calm down."))


def test_guessing_a_password_is_stopped_for_a_while(world, window, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    world.user.set_password("correct horse")
    world.user.save()

    def attempt(password, name="acme-board"):
        return Client().post("/login", {"username": name, "password": password})

    for number in range(10):
        assert "Too many" not in attempt(f"guess {number}", "ACME-board" if number % 2 else "acme-board").text
    assert "Too many attempts for this name" in attempt("correct horse").text
    window.shift(900)
    assert attempt("correct horse").status_code == 302
