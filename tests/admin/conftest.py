import pytest

from tests.admin.support import Admin
from tests.browser import open_page, page  # noqa: F401


@pytest.fixture
def board(world):
    return Admin(world.user)
