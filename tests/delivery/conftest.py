import pytest

from tests.delivery.support import CHECK, Team
from tests.workspaces.conftest import own_data, repository  # noqa: F401


@pytest.fixture
def team(world, repository):  # noqa: F811
    return Team(world, repository, checkCommand=CHECK, land="merge")
