from dataclasses import dataclass

import pytest

from tests.notifications.support import Endpoint
from tests.upgrade.instances import Present
from tests.upgrade.office import Office
from tests.upgrade.pages import broken_pages
from tests.upgrade.releases import COMMITS, Release
from tests.upgrade.replies import read_replies
from tests.upgrade.stored import BACKUP, DATA, READER, store
from tests.upgrade.tables import dump


@dataclass
class Opened:
    """What the present code showed before anything was changed."""

    tables: dict
    replies: dict
    broken_pages: list


def present(stored, name):
    """Its Board token is the one that the release made."""
    instance = Present(stored.scratch, name)
    instance.token = stored.token
    return instance


def opened(stored, name):
    with present(stored, name).web_only() as instance:
        tables, replies = dump(instance), read_replies(instance, stored.replies, stored.keys[READER])
        return Opened(tables, replies, broken_pages(instance, stored))


@pytest.fixture(scope="package")
def endpoint():
    with Endpoint() as server:
        yield server


@pytest.fixture(scope="package", params=COMMITS, ids="release-{}".format)
def stored(request, tmp_path_factory, endpoint):
    return store(Release(request.param).install(), tmp_path_factory.mktemp("upgrade"), endpoint)


@pytest.fixture(scope="package")
def upgraded(stored):
    return opened(stored, DATA)


@pytest.fixture(scope="package")
def restored(stored):
    Present(stored.scratch, "restored").command("restore", BACKUP)
    return opened(stored, "restored")


@pytest.fixture(scope="package")
def office(stored, upgraded):
    """All of the present code, on the release's data directory. It waits for `upgraded`, since it changes rows."""
    with present(stored, DATA) as instance, instance.start().client() as board:
        yield Office(board, stored.keys)
