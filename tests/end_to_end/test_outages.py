"""Each of these breaks its Paperclip, so each has its own."""

import pytest

from agents.models import Run
from tests.end_to_end.company import eventually, founded, moment
from tests.end_to_end.stubborn import alive, start_stubborn_agent
from tests.stack.instance import serving

pytestmark = pytest.mark.slow


def test_killing_the_worker_leaves_no_agent_and_the_task_is_finished_after_the_lease(tmp_path):
    with serving(tmp_path) as paperclip, founded(paperclip, tmp_path) as company:
        _, task, tree = start_stubborn_agent(company)

        paperclip.find("roles.worker").kill()

        eventually(lambda: alive(tree), lambda left: not left, seconds=Run.LEASE.total_seconds() / 2)
        [orphaned] = company.runs()
        assert orphaned["status"] == "running"
        lost, following = company.wait_for_runs(2)
        assert (lost["status"], lost["errorCode"], following["status"]) == ("failed", "lease_lost", "succeeded")
        assert moment(following["startedAt"]) >= moment(orphaned["leaseExpiresAt"])
        assert company.read(task)["status"] == "done"


def test_sigterm_interrupts_runs_and_the_next_start_resumes_them(tmp_path):
    with serving(tmp_path) as paperclip, founded(paperclip, tmp_path) as company:
        _, task, tree = start_stubborn_agent(company)

        assert paperclip.stop() == 0
        assert alive(tree) == []
        assert paperclip.processes() == []
        paperclip.start()

        stopped, following = company.wait_for_runs(2)
        assert (stopped["status"], stopped["errorCode"]) == ("interrupted", "shutdown")
        assert (following["status"], following["contextSnapshot"]["lastRun"]["status"]) == ("succeeded", "interrupted")
        assert company.read(task)["status"] == "done"
