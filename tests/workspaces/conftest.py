import pytest

from tests.adapters.conftest import ada, hire  # noqa: F401
from tests.adapters.repository import make_repository
from tests.workspaces.support import Site


@pytest.fixture(autouse=True)
def own_data(settings, tmp_path, monkeypatch):
    """Each test has its own clones, and a user with no git settings."""
    settings.DATA_DIR = tmp_path / "data"
    for folder in ("data", "home"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "home/.gitconfig"))


@pytest.fixture
def repository(tmp_path):
    return make_repository(tmp_path / "repository")


@pytest.fixture
def site(world, repository):
    return Site(world, cwd=str(repository))
