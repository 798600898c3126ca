"""How long approved changes take to land, on a real worker."""

import statistics
import time

import pytest

from tests.adapters.repository import COMMIT, make_repository, shell
from tests.delivery.support import CHECK
from tests.end_to_end.company import eventually, founded, moment
from tests.stack.instance import serving

CHANGES, CHECK_SEC, ROUNDS, MOST_OWN_SEC = 20, 5, 7, 1


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("landing")
    # The cap only hurries the checks before review. A queue runs one check at a time, whatever it is.
    with serving(scratch, PAPERCLIP_MAX_CHECKS=str(CHANGES)) as paperclip, founded(paperclip, scratch) as company:
        company.patch("{C}", requireReview=True)
        yield company


class Project:
    """A person does its tasks, by pushing their branches."""

    def __init__(self, company, directory, check):
        self.company, self.repository = company, make_repository(directory / "repository")
        workspace = {"cwd": str(self.repository), "repoRef": "main", "checkCommand": check, "land": "merge"}
        self.id = company.post("{C}/projects", name=directory.name, workspace=workspace)["id"]

    def commit(self, name):
        shell(self.repository, f"touch app/{name} && git add -A && {COMMIT} {name}")

    def submit(self, name):
        company = self.company
        task = company.task(projectId=self.id)
        company.patch(f"/issues/{task['id']}", assigneeUserId=task["createdByUserId"])
        shell(self.repository, f"git checkout -qb paperclip/{task['identifier']}")
        self.commit(name)
        shell(self.repository, "git checkout -q main")
        company.post(f"/issues/{task['id']}/checkout")
        return company.patch(f"/issues/{task['id']}", status="done")

    def wait_until_all_are(self, states):
        def read():
            return self.company.get(f"{{C}}/issues?projectId={self.id}")

        return eventually(read, lambda tasks: {task["delivery"] or task["status"] for task in tasks} <= states, 300)

    def land(self, names, newer):
        """Return the seconds from the first approval to the last landing, and how many landed.

        The target moves after the tasks' own checks, so that none of those can stand for a merged result.
        """
        ids = {self.submit(name)["id"] for name in names}
        tasks = [task for task in self.wait_until_all_are({"review", "landed"}) if task["id"] in ids]
        self.commit(newer)
        began = time.time()
        for task in sorted(tasks, key=lambda task: task["createdAt"]):
            self.company.patch(f"/issues/{task['id']}", status="done")
        ended = [task for task in self.wait_until_all_are({"landed", "todo"}) if task["id"] in ids]
        landed = [moment(task["completedAt"]) for task in ended if task["completedAt"]]
        return max(landed) - began, len(landed)


@pytest.mark.parametrize(("bad", "most"), [(0, 0.25), (1, 0.6)])
def test_a_queue_is_quicker_than_checking_one_by_one(company, tmp_path, bad, most):
    names = [f"change-{number}" for number in range(CHANGES - bad)]
    names[7:7] = ["fuel"] * bad
    seconds, landed = Project(company, tmp_path, f"sleep {CHECK_SEC}; {CHECK}").land(names, "fire")
    share = seconds / (CHANGES * CHECK_SEC)
    print(f"\n{CHANGES} changes, {bad} bad: {seconds:.1f} s, which is {share:.0%} of checking them one by one")
    assert (landed, share < most) == (CHANGES - bad, True)


def test_our_own_time_for_one_landing(company, tmp_path):
    project = Project(company, tmp_path, "true")
    times = [project.land([f"change-{number}"], f"newer-{number}")[0] for number in range(ROUNDS)]
    print(f"\nFrom approval to done, with a merge and a check that does nothing: {statistics.median(times):.2f} s")
    assert statistics.median(times) < MOST_OWN_SEC
