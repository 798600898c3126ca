"""The release stored enough for the other tests to mean something."""

import pytest

from tests.upgrade.releases import COMMITS, Release
from tests.upgrade.waits import STATES

pytestmark = pytest.mark.upgrade

DJANGOS_OWN = ("auth_", "django_")


def test_every_table_of_ours_has_a_row(stored):
    ours = {name: rows for name, rows in stored.tables.items() if not name.startswith(DJANGOS_OWN)}
    assert "tasks_task" in ours
    assert [name for name, rows in ours.items() if not rows] == []


def test_tasks_are_in_every_status_and_wait(stored):
    assert stored.states == STATES


def test_the_release_answered_every_address(stored):
    assert len(stored.replies) > len(STATES)
    assert {address: reply for address, reply in stored.replies.items() if reply["status"] != 200} == {}


def test_a_release_that_is_not_in_the_history_fails(monkeypatch):
    monkeypatch.setitem(COMMITS, 0, "1" * 40)
    with pytest.raises(AssertionError, match="git fetch --unshallow"):
        Release(0).install()
