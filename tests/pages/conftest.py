import pytest

from tests.browser import open_page, page  # noqa: F401
from tests.pages.support import Member
from tests.projects.support import worker  # noqa: F401


@pytest.fixture
def board(world):
    return Member(world.user)
