"""One project for each step of a landing. All are held at their steps, so that one kill strikes every step."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.adapters.repository import COMMIT, make_repository, shell
from tests.workspaces.support import files_of


@dataclass
class Step:
    name: str
    # The git command at which it is held, as a pattern of the shell, and whether that command runs first.
    command: str = ""
    when: str = "before"
    is_checked_out: bool = False
    land: str = "merge"


PUSH, FAST_FORWARD = "*' push '*:refs/heads/main", "*' merge '*--ff-only*"
IN_THE_RUN = [
    Step("working", land="branch", is_checked_out=True),
    Step("finished"),
    Step("collecting", "*' push '*:refs/heads/paperclip/*"),
]
AT_THE_GATES = [
    Step("checking"),
    Step("checking-the-merge"),
    Step("before-the-push", PUSH),
    # The dead worker's git wakes up after the landing is over.
    Step("late-push", PUSH, "late"),
    Step("after-the-push", PUSH, "after"),
    Step("before-the-fast-forward", FAST_FORWARD, is_checked_out=True),
    Step("after-the-fast-forward", FAST_FORWARD, "after", is_checked_out=True),
    Step("before-the-record", "*' push '*' :refs/heads/paperclip/landing'", "after", is_checked_out=True),
]
STEPS = [*IN_THE_RUN, *AT_THE_GATES]

# It is on the PATH, so a sandbox can read the marks beside it.
HOLD = """#!/bin/sh
while [ -e "${0%/*}/$1" ]; do sleep 0.5; done
"""
GIT = """#!/bin/sh
before() {{ touch {bin}/reached-$1; hold armed; exit 1; }}
after() {{ step=$1; shift; {git} "$@"; before $step; }}
late() {{ step=$1; shift; touch {bin}/reached-$step; hold late; {git} "$@" >/dev/null 2>&1; touch {bin}/woke; exit; }}
[ ! -e {bin}/armed ] || case "$*" in
{cases}
esac
exec {git} "$@"
"""
CASE = """*/repository-{name}[/\\ ]*) case "$*" in {command}) {when} {name} "$@";; esac;;"""
# The agent starts one commit back, so that its landing is a merge, which needs a check of its own.
AGENT = """
import json, os, subprocess, sys, urllib.request

def call(method, path, **body):
    headers = {"Authorization": "Bearer " + os.environ["PAPERCLIP_API_KEY"], "Content-Type": "application/json"}
    data = json.dumps(body).encode() if body else None
    request = urllib.request.Request(os.environ["PAPERCLIP_API_URL"] + "/api" + path, data, headers, method=method)
    return json.load(urllib.request.urlopen(request))

step, task = sys.argv[1], "/issues/" + call("GET", "/agents/me/inbox-lite")[0]["id"]
call("POST", task + "/checkout")
if os.path.exists("app/work"):
    subprocess.run("git commit -qm Again --allow-empty", shell=True, check=True)
else:
    subprocess.run("git reset -q --hard HEAD~; touch app/work; git add -A; git commit -qm Work", shell=True, check=True)
    if step == "working":
        call("POST", task + "/comments", body="Half way.")
        subprocess.run("touch .git/index.lock; hold armed", shell=True)
call("PATCH", task, status="done", comment="Finished.")
if step == "finished":
    subprocess.run(["hold", "armed"])
"""
CHECKS = {"checking": "true", "checking-the-merge": "[ -e app/newer ]"}


def install_programs(directory):
    directory.mkdir()
    cases = "\n".join(CASE.format(**vars(step)) for step in STEPS if step.command)
    for name, script in {"hold": HOLD, "git": GIT.format(bin=directory, git=shutil.which("git"), cases=cases)}.items():
        (directory / name).write_text(script)
        (directory / name).chmod(0o755)
    for mark in ("armed", "late"):
        (directory / mark).touch()
    return directory


class Landing:
    def __init__(self, step, company, scratch, programs):
        self.step, self.company, self.programs = step, company, programs
        self.repository = make_repository(Path(scratch, f"repository-{step.name}"))
        shell(self.repository, f"touch app/newer && git add -A && {COMMIT} Newer")
        self.git("checkout -q main" if step.is_checked_out else "checkout -q --detach")
        self.start, self.files = self.git("rev-parse main"), files_of(self.repository)
        check = f"""
            echo "On $LOGNAME"; hold no-checks-on-$LOGNAME
            if {CHECKS.get(step.name, "false")}; then echo Held; hold armed; fi; test -e app/work
        """
        workspace = {"cwd": str(self.repository), "repoRef": "main", "checkCommand": check, "land": step.land}
        project = company.post("{C}/projects", name=step.name, workspace=workspace)
        config = {"command": sys.executable, "args": ["-ISc", AGENT, step.name], "useWorkspace": True}
        self.task = company.task(company.hire(config, name=step.name), projectId=project["id"])

    def git(self, words):
        return shell(self.repository, f"git {words}")

    @property
    def changes(self):
        return self.company.get(f"/issues/{self.task['id']}/changes")

    @property
    def is_held(self):
        if self.step.command:
            return (self.programs / f"reached-{self.step.name}").exists()
        if self.step.name in CHECKS:
            check = self.changes["check"]
            return bool(check) and check["status"] == "running" and "Held" in (check["output"] or "")
        return bool(self.company.comments(self.task))

    @property
    def touched_files(self):
        """What differs in the user's repository, apart from objects and `paperclip/*` branches."""
        return {name for name, _ in self.files.items() ^ files_of(self.repository).items()}
