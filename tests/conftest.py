import pytest
from celery import current_app
from hypothesis.internal.conjecture import providers

from paperclip.adapters.workers import announce_worker
from paperclip.lib.jobs import broker
from tests.world import Clock, World


@pytest.fixture(autouse=True)
def repeatable_examples(monkeypatch):
    """Hypothesis mixes in constants from whichever modules are loaded, which would make a seeded test vary."""
    monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)


@pytest.fixture
def world(db):
    return World()


@pytest.fixture
def live_world(transactional_db):
    """Its writes are really committed, for tests that use several connections."""
    return World()


@pytest.fixture
def other_world(db):
    return World("Globex", "GLX")


@pytest.fixture
def clock():
    with Clock() as running:
        yield running


@pytest.fixture
def announcements():
    """Start and end with no worker known, because what a worker announces outlives a test."""

    def forget():
        for key in broker().scan_iter("paperclip:queue-*"):
            broker().delete(key)

    forget()
    yield
    forget()


@pytest.fixture
def answering_worker(announcements, monkeypatch):
    """Answer `call_worker` in this thread, which sees the test's rows. It is a list of the queues that were asked."""
    send_task, queues = current_app.send_task, []

    def answer(name, args=(), **options):
        if not str(args[0]).startswith("paperclip:reply:"):
            return send_task(name, args=args, **options)
        queues.append(options["queue"])
        return current_app.tasks[name].run(*args)

    current_app.loader.import_default_modules()
    monkeypatch.setattr(current_app._get_current_object(), "send_task", answer)
    announce_worker([""])
    return queues
