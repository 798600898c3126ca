import os
import time

import pytest

from tests.end_to_end.company import eventually, founded, moment, python
from tests.end_to_end.stubborn import alive, start_stubborn_agent
from tests.skipping import skip_outside_ci
from tests.stack.instance import serving


def test_an_agent_reaches_the_api_and_nothing_behind_it(paperclip, company):
    if "Agents are sandboxed" not in paperclip.output:
        skip_outside_ci("Bubblewrap does not work here.")
    worker, data = paperclip.find("roles.worker"), paperclip.data_dir
    sockets = [worker.environ()["DATABASE_URL"].partition("host=")[2] + "/.s.PGSQL.5432"]
    sockets += [worker.environ()["REDIS_URL"].partition("@")[2]]
    paths = [*sockets, str(data / "secret-key"), str(data / "encryption-key"), f"/proc/{worker.pid}/environ"]
    assert all(map(os.path.exists, paths))
    looks = python(f"finish(take_task(), 'Found %s' % list(filter(os.path.exists, {paths!r})))")

    run, task = company.run_once(looks)

    assert run["status"] == "succeeded", company.output(run, "stderr")
    assert company.comments(task)[-1]["body"] == "Found []"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "off"])
def test_the_agent_of_a_frozen_worker_is_dead_before_its_lease_runs_out(tmp_path, mode):
    (workspace := tmp_path / "workspace").mkdir()
    with serving(tmp_path, PAPERCLIP_SANDBOX=mode) as paperclip, founded(paperclip, workspace) as company:
        _, task, tree = start_stubborn_agent(company)
        worker = paperclip.find("roles.worker")

        worker.suspend()
        try:
            eventually(lambda: alive(tree), lambda left: not left)
            lease_left = moment(company.runs()[0]["leaseExpiresAt"]) - time.time()
            assert lease_left > 0
            time.sleep(lease_left)
        finally:
            worker.resume()

        lost, following = company.wait_for_runs(2)
        assert (lost["errorCode"], following["status"]) == ("lease_lost", "succeeded")
        assert company.read(task)["status"] == "done"
