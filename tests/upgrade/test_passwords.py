"""A release's embedded services asked for no password."""

import psycopg
import pytest

from paperclip.stack.datadir import DataDir
from paperclip.stack.postgres import Postgres
from tests.stack.instance import Instance
from tests.stack.support import HOLD, QUERY
from tests.upgrade.releases import COMMITS, Release

pytestmark = pytest.mark.upgrade


@pytest.mark.parametrize("commit", COMMITS)
def test_they_are_used_while_they_run_and_get_a_password_at_their_next_start(commit, tmp_path):
    python, present = (Release(commit).install().program("python"), "-P"), Instance(tmp_path)
    with Instance(tmp_path) as released:
        released.launch(program=(*python, *HOLD[1:]))
        released.wait_for("holding")
        assert present.run(program=QUERY).stdout == "1 True\n"

    with present:
        present.launch(program=HOLD)
        present.wait_for("holding")
        assert present.run(program=QUERY).stdout == "2 True\n"
        with pytest.raises(psycopg.OperationalError, match="no password supplied"):
            psycopg.connect(f"postgres://paperclip@{Postgres(DataDir(present.data_dir)).address()}")

    # Going back to the release, to restore a backup, needs the cluster to open.
    assert released.run(program=(*python, *QUERY[1:])).stdout == "3 True\n"
