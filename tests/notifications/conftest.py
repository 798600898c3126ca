import pytest

from tests.notifications.support import Endpoint


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server
