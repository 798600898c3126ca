import pytest

from tests.properties.invariants import check_invariants
from tests.races.racing import Track


@pytest.fixture
def world(live_world):
    """Whoever wins, the company's invariants hold afterwards."""
    yield live_world
    check_invariants(live_world.company)


@pytest.fixture
def race(world):
    track = Track()
    yield track.race
    track.close()
