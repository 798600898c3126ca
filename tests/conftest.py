import pytest

from tests.world import Clock, World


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
