from datetime import UTC, datetime

import pytest
import time_machine
from django.contrib.auth.models import User
from django.core.cache import cache
from django.test import Client

from paperclip.lib.rate_limits import AGENT_WRITES, SIGN_INS_BY_ADDRESS, SIGN_INS_BY_NAME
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


@pytest.fixture
def account(db, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return User.objects.create_user("Mai", password="correct horse")


def signed_in_as(name, password="correct horse", forwarded=""):
    client = Client(headers={"X-Forwarded-For": forwarded})
    client.post("/login", {"username": name, "password": password})
    return User.objects.filter(id=client.session.get("_auth_user_id")).first()


def test_correct_passwords_neither_count_nor_forgive_wrong_ones(account):
    for _ in range(SIGN_INS_BY_NAME.limit - 1):
        assert signed_in_as("Mai", "guess") is None
    for _ in range(SIGN_INS_BY_ADDRESS.limit):
        assert signed_in_as("Mai") == account
    assert signed_in_as("Mai", "guess") is None
    assert signed_in_as("Mai") is None


@pytest.mark.parametrize("is_proxied", [True, False])
def test_forwarded_addresses_have_their_own_limits_only_behind_a_proxy(account, settings, is_proxied):
    settings.BEHIND_TLS_PROXY = is_proxied
    for number in range(SIGN_INS_BY_ADDRESS.limit):
        signed_in_as(f"nobody-{number}", forwarded=f"198.51.100.{number}, 192.0.2.1")
    assert signed_in_as("Mai", forwarded="192.0.2.1") is None
    assert signed_in_as("Mai", forwarded="192.0.2.2") == (account if is_proxied else None)


def test_the_case_of_a_username_matters_only_between_two_accounts(account):
    assert signed_in_as("mAI") == account
    twin = User.objects.create_user("mai", password="correct horse")
    assert [signed_in_as(name) for name in ("Mai", "mai", "MAI")] == [account, twin, None]
