"""A demo that a release began carries on, and gains what the present one has."""

import pytest

from tests.end_to_end.company import eventually
from tests.end_to_end.demo import watching
from tests.stack.instance import serving
from tests.upgrade.instances import Released
from tests.upgrade.releases import COMMITS, Release

pytestmark = pytest.mark.upgrade


@pytest.mark.parametrize("number", COMMITS)
def test_a_releases_demo_carries_on_and_lands_code(tmp_path, number):
    with Released(Release(number).install(), tmp_path, "data") as old:
        old.demo, old.environment["PAPERCLIP_DEMO_SPEED"] = True, "10"
        with watching(old.start()) as acme:
            eventually(lambda: acme.get("{C}/issues?status=done"))

    with serving(tmp_path, demo=True, PAPERCLIP_DEMO_SPEED="200") as demo, watching(demo) as upgraded:
        upgraded.wait_until_only_the_board_can_help()
        upgraded.approve_the_late_fee()
        assert (upgraded.id, len(upgraded.get("{C}/issues"))) == (acme.id, 25)
