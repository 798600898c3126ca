import os
import time

import pytest

from tests.end_to_end.company import Company, eventually, founded, moment, python
from tests.end_to_end.stubborn import alive, start_stubborn_agent
from tests.skipping import skip_outside_ci
from tests.stack.instance import serving
from tests.world import ok

OLD_KERNEL = """
from paperclip.sandbox import landlock_init
from paperclip.settings import *
landlock_init.version = lambda: 0
"""


def test_an_agent_reaches_the_api_and_nothing_behind_it(paperclip, company):
    if "sandboxed by bubblewrap" not in paperclip.output:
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
@pytest.mark.parametrize("mode", ["auto", "landlock", "off"])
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


@pytest.mark.slow
def test_with_no_sandbox_only_the_demos_agents_run_and_the_reason_is_given(tmp_path):
    (tmp_path / "old_kernel.py").write_text(OLD_KERNEL)
    machine = {"PYTHONPATH": str(tmp_path), "DJANGO_SETTINGS_MODULE": "old_kernel", "PAPERCLIP_SANDBOX": "landlock"}
    with serving(tmp_path, demo=True, PAPERCLIP_DEMO_SPEED="10", **machine) as demo, demo.client() as board:
        acme = Company(board, ok(board.get("/api/companies"))[0], tmp_path)
        acme.task(agent := acme.hire())

        eventually(acme.runs, lambda runs: "succeeded" in {run["status"] for run in runs})

        said = [demo.output, demo.run("doctor", "--demo").stdout, acme.post(f"/agents/{agent['id']}/wakeup")["message"]]
        said.append(acme.post(f"/agents/{agent['id']}/test")["checks"][0]["message"])
        assert all("because there is no sandbox" in text and "PAPERCLIP_SANDBOX=off" in text for text in said), said
        assert agent["id"] not in {run["agentId"] for run in acme.runs()}
        assert "leaves out its repository, with its checks and merges, because they need a sandbox." in demo.output
        assert acme.get("{C}/projects") == []


def test_an_agent_is_tested_by_the_worker(paperclip, company):
    checks = company.post(f"/agents/{company.hire()['id']}/test")["checks"]

    assert [check["code"] for check in checks] == ["command", "sandbox"]
