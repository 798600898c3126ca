"""The comparisons notice a loss, and allow an addition."""

import pytest

from tests.upgrade.releases import Release
from tests.upgrade.replies import lost_values
from tests.upgrade.tables import Change, lost_rows

pytestmark = pytest.mark.upgrade

TABLES = {"labels": {"1": {"color": "red", "note": None}}}
REPLY = {"tasks": [{"title": "One", "goal": None}]}


@pytest.mark.parametrize(
    ("after", "is_lost"),
    [
        ({"labels": {"1": {"color": "red", "note": None, "new": 1}, "2": {}}, "more": {}}, False),
        ({}, True),
        ({"labels": {}}, True),
        ({"labels": {"1": {"color": "red"}}}, True),
        ({"labels": {"1": {"color": "blue", "note": None}}}, True),
    ],
)
def test_rows(after, is_lost):
    assert any(lost_rows(Release(1), TABLES, after)) == is_lost


@pytest.mark.parametrize(("release", "shade", "is_lost"), [(1, "red", False), (1, "blue", True), (2, "red", True)])
def test_a_renamed_column_is_still_compared(release, shade, is_lost):
    renamed = Change("labels", "color", 1, "It is now called shade.", lambda row: row["shade"])
    after = {"labels": {"1": {"shade": shade, "note": None}}}
    assert any(lost_rows(Release(release), TABLES, after, [renamed])) == is_lost


@pytest.mark.parametrize(
    ("after", "is_lost"),
    [
        ({"tasks": [{"title": "One", "goal": None, "new": 1}]}, False),
        ({"tasks": []}, True),
        ({"tasks": [{"title": "One"}]}, True),
        ({"tasks": [{"title": "Two", "goal": None}]}, True),
    ],
)
def test_replies(after, is_lost):
    assert any(lost_values(REPLY, after)) == is_lost
