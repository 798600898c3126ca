import pytest

from tests.browser import open_page, page  # noqa: F401
from tests.pages.code import shop
from tests.pages.support import Member
from tests.projects.support import worker  # noqa: F401
from tests.workspaces.conftest import repository  # noqa: F401


@pytest.fixture
def board(world):
    return Member(world.user)


@pytest.fixture
def team(world, repository):  # noqa: F811
    return shop(world, repository)
