"""The present code opens a release's data directory, backup and export, and loses nothing."""

from copy import deepcopy

import pytest

from tests.upgrade.instances import Present
from tests.upgrade.office import Office
from tests.upgrade.outline import outline
from tests.upgrade.records import BYTES
from tests.upgrade.replies import lost_values
from tests.upgrade.stored import EXPORT
from tests.upgrade.tables import lost_rows

pytestmark = pytest.mark.upgrade


@pytest.fixture(params=["upgraded", "restored"])
def opened(request, stored):
    return request.getfixturevalue(request.param)


def test_every_row_is_kept(stored, opened):
    assert list(lost_rows(stored.release, stored.tables, opened.tables)) == []


def test_the_api_gives_what_it_gave(stored, opened):
    assert list(lost_values(stored.replies, opened.replies)) == []
    assert BYTES in [reply["body"] for reply in opened.replies.values()]


def test_the_pages_open_in_the_old_session(opened):
    assert opened.broken_pages == []


def test_the_export_gives_the_same_company(stored):
    expected = deepcopy(stored.outline)
    # Only a checkout starts work.
    for task in expected["issues"].values():
        task["status"] = task["status"].replace("in_progress", "todo")

    with Present(stored.scratch, "imported").web_only() as instance:
        instance.command("import", EXPORT)
        with instance.client() as board:
            assert list(lost_values(expected, outline(Office(board, {})))) == []
