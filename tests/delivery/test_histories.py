"""Done means checked and delivered, in any history. SEEDS=10-50 tries other seeds."""

import logging
import os

import pytest

from paperclip.delivery import landing
from paperclip.workspaces import collecting
from paperclip.workspaces.progress import WorkspaceError
from tasks.models import Check
from tasks.rules import finishing
from tasks.services import gates
from tests.delivery.history import History

pytestmark = pytest.mark.slow

STEPS = 35
FIRST_SEED, LAST_SEED = map(int, os.environ.get("SEEDS", "0-2").split("-"))


def play(history):
    try:
        history.play(STEPS)
        history.finish()
    finally:
        print("\n".join(history.story), history.seen)


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_the_promises_hold_after_every_step(team, clock, monkeypatch, caplog, seed):
    play(history := History(team, clock, monkeypatch, seed))
    assert history.books.judged_finishes
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


def drop_last_commit(clone, head):
    clone.run("git reset -q --hard HEAD~")
    raise WorkspaceError("It could not be collected.")


# Each is the promise that must break, a seed, and what is replaced in the engine.
FAULTS = [
    ("unchecked", 0, landing, "check_steps", lambda *_: Check.objects.filter(status="passed").first()),
    ("unapproved", 1, finishing, "needs_review", lambda _: False),
    ("misplaced", 0, landing, "merge_task", lambda work, branch, onto: onto),
    ("lost", 0, collecting, "take_commits", drop_last_commit),
    ("waits on nobody", 0, gates, "wait_on_assignee", lambda task: task.set(waiting_on="tasks")),
]


@pytest.mark.parametrize(("promise", "seed", "module", "name", "fault"), FAULTS, ids=[row[0] for row in FAULTS])
def test_a_broken_engine_is_noticed(team, clock, monkeypatch, promise, seed, module, name, fault):
    monkeypatch.setattr(module, name, fault)
    with pytest.raises(AssertionError, match=f"^{promise}"):
        play(History(team, clock, monkeypatch, seed, is_calm=True))
