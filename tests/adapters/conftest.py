import pytest

from tests.adapters.standin import StandIn


@pytest.fixture
def hire(world, tmp_path):
    """Hires a Claude Code agent whose command is a stand-in."""

    def hire(name="Ada", adapter="claude_local", **config):
        return StandIn(world, tmp_path / name, adapter, config)

    return hire


@pytest.fixture
def ada(hire):
    return hire()
