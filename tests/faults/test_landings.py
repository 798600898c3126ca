"""A worker is killed at every step of a landing, and nothing is lost or doubled."""

import os
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.end_to_end.company import eventually, founded
from tests.faults.drill import PATIENCE_SEC
from tests.faults.landings import AT_THE_GATES, IN_THE_RUN, STEPS, Landing, install_programs
from tests.faults.sites import KEYS, one_machine
from tests.stack.instance import Instance

pytestmark = pytest.mark.faults

OF_THE_TARGET = {".git/refs/heads/main", ".git/logs/refs/heads/main"}
OF_ITS_CHECKOUT = {"app/work", ".git/index", ".git/ORIG_HEAD", ".git/logs/HEAD"}


def wait_for_each(landings, holds):
    for landing in landings:
        eventually(lambda one=landing: (holds(one), one.step), lambda found: found[0], PATIENCE_SEC)


def wait_until_held(landings, steps):
    wait_for_each(landings, lambda one: one.step not in steps or one.is_held)


def audit(landing):
    task, changes, step = landing.company.read(landing.task), landing.changes, landing.step
    deeds = Counter(entry["toStatus"] or entry["action"] for entry in landing.company.history(task))
    assert landing.git("branch --list --format='%(refname:short)' 'paperclip/*'") == changes["branch"]
    assert (deeds["done"], deeds["in_review"], changes["check"]["status"]) == (1, 1, "passed")
    if step.land == "branch":
        assert (task["delivery"], landing.touched_files) == ("on_branch", set())
        assert landing.git(f"log --format=%s main..{changes['branch']}").split() == ["Again", "Work"]
        return
    assert (task["delivery"], deeds["issue.landed"]) == ("landed", 1)
    assert landing.git("reflog --format=%H main").split()[:2] == [changes["landedCommit"], landing.start]
    assert landing.git(f"diff --name-only {landing.start} main") == "app/work"
    assert landing.git(f"rev-list --no-merges {landing.start}..main") == changes["head"]
    assert landing.touched_files == OF_THE_TARGET | (OF_ITS_CHECKOUT if step.is_checked_out else set())
    assert landing.git("status --porcelain") == ""


def kill_one_worker_and_then_another(site, landings, start_another):
    """The authors' worker passes no check. The other has none of their clones, so it must wait for what is in them."""
    with site.killed("worker", "only"):
        start_another()
        wait_until_held(landings, AT_THE_GATES)
        for one in landings:
            if one.step in IN_THE_RUN[1:]:
                assert one.company.read(one.task)["waitingOn"]["reason"] == "checks", one.step
            elif one.step in AT_THE_GATES:
                assert one.changes["check"]["output"].startswith("On another"), one.step
        with site.killed("worker", "another"):
            (landings[0].programs / "armed").unlink()
            (landings[0].programs / "no-checks-on-only").unlink()


@pytest.mark.parametrize("workers", ["one worker", "checks on another worker"])
def test_a_landing_survives_a_kill_at_every_step(tmp_path, workers):
    programs, is_alone = install_programs(tmp_path / "bin"), workers == "one worker"
    settings = {"PATH": f"{programs}:{os.environ['PATH']}", "PAPERCLIP_MAX_CHECKS": str(len(STEPS))}
    (tmp_path / "home").mkdir()
    with ExitStack() as stack:
        site = stack.enter_context(one_machine(tmp_path, **settings, **KEYS))
        # Whatever happens, no program is left waiting.
        stack.callback(lambda: [(programs / mark).unlink(missing_ok=True) for mark in ("armed", "late")])
        company = stack.enter_context(founded(site.webs[0], tmp_path / "home"))

        def start_another():
            shared = settings | site.shared_settings | {"PAPERCLIP_API_URL": site.webs[0].url}
            machine = Instance(tmp_path, data_dir=tmp_path / "another", LOGNAME="another", **shared)
            site.machines["another"] = stack.enter_context(machine)
            machine.launch("worker")

        if is_alone:
            landings = [Landing(step, company, tmp_path, programs) for step in STEPS]
            wait_until_held(landings, STEPS)
            with site.killed("worker"):
                assert [one.touched_files for one in landings[:7]] == [set()] * 7
                (programs / "armed").unlink()
        else:
            (programs / "no-checks-on-only").touch()
            # The next run of an agent that had not finished could go to either worker.
            landings = [Landing(step, company, tmp_path, programs) for step in STEPS[1:]]
            wait_until_held(landings, IN_THE_RUN)
            wait_for_each(landings, lambda one: one.step in IN_THE_RUN or one.changes["check"])
            kill_one_worker_and_then_another(site, landings, start_another)

        wait_for_each(landings, lambda one: company.read(one.task)["status"] == "done")
        (programs / "late").unlink()
        eventually((programs / "woke").exists)
        for landing in landings:
            audit(landing)
        assert site.query("SELECT title FROM agents_notice WHERE kind IN ('stalled', 'blocked')") == []
