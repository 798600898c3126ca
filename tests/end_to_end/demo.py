"""Watches the demo as its user would: through the API, and with the git command that the terminal offers."""

import shlex
import subprocess
from contextlib import contextmanager

from tests.end_to_end.company import Company, eventually
from tests.world import ok

LATE_FEE = "Wait five days before charging a late fee"
LEFT_FOR_THE_BOARD = {
    "Charge saved cards when an invoice falls due": "board",
    "Email customers about the launch": "tasks",
    LATE_FEE: "board",
}


class Acme(Company):
    def __init__(self, demo, client):
        super().__init__(client, ok(client.get("/api/companies"))[0])
        self.demo = demo

    def wait_until_only_the_board_can_help(self):
        def open_tasks():
            tasks = self.get("{C}/issues")
            return {task["title"]: task["waitingOn"]["type"] for task in tasks if task["status"] != "done"}

        eventually(open_tasks, lambda left: left == LEFT_FOR_THE_BOARD, 180)
        eventually(lambda: self.get("{C}/live-runs"), lambda live: not live)

    @property
    def log_command(self):
        return shlex.split(self.demo.wait_for(r"reach main: (git .*)\n")[1])

    def git(self, *words):
        """The repository may be another user's."""
        return subprocess.check_output(["git", f"--git-dir={self.log_command[2]}", *words], encoding="utf-8")

    def approve_the_late_fee(self):
        """It reaches main then, and not before."""

        def waiting():
            return [task for task in self.get("{C}/issues?status=in_review") if task["title"] == LATE_FEE]

        [task] = eventually(waiting, lambda found: found and found[0]["waitingOn"]["type"] == "board", 180)
        assert "GRACE_DAYS" not in self.git("show", "main:invoicing/fees.py")

        self.patch(f"/issues/{task['id']}", status="done", comment="Five days is right.")

        assert self.wait_for_status(task, "done")["delivery"] == "landed"
        assert self.get(f"/issues/{task['id']}/changes")["landedCommit"] in self.git("rev-list", "main")
        assert "days_late <= GRACE_DAYS" in self.git("show", "main:invoicing/fees.py")


@contextmanager
def watching(demo):
    with demo.client() as client:
        yield Acme(demo, client)
