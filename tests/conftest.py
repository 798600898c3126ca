import pytest
from hypothesis.internal.conjecture import providers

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
