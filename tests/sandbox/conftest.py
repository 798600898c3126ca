import pytest

from paperclip.sandbox import support
from paperclip.sandbox.bubblewrap import BubblewrapTree
from paperclip.sandbox.landlock import LandlockTree
from paperclip.sandbox.process_tree import GroupTree
from tests.sandbox.decoys import SANDBOXES
from tests.sandbox.launching import Launcher
from tests.skipping import skip_outside_ci

MODES = {"bubblewrap": ("auto", BubblewrapTree), "landlock": ("landlock", LandlockTree), "off": ("off", GroupTree)}


@pytest.fixture
def set_mode(monkeypatch):
    def set_mode(mode):
        monkeypatch.setenv("PAPERCLIP_SANDBOX", mode)
        support.support.cache_clear()

    yield set_mode
    support.support.cache_clear()


@pytest.fixture(params=SANDBOXES)
def sandbox(request, set_mode, data):
    """Each sandbox in turn, and none."""
    mode, tree = MODES[request.param]
    set_mode(mode)
    if support.support().tree is not tree:
        skip_outside_ci(support.support().obstacle)
    return request.param


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The home of the server's user."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def data(settings, home):
    settings.DATA_DIR = home / ".local/share/paperclip"
    (settings.DATA_DIR / "run").mkdir(parents=True)
    return settings.DATA_DIR


@pytest.fixture
def launcher(sandbox):
    return Launcher()
