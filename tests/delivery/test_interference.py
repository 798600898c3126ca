"""What else can happen to a task, its project or its worker while it is at a gate."""

import os

import pytest

from paperclip.delivery import landing, leases
from paperclip.delivery.work import ticket_of
from paperclip.maintenance.expiry import expire_all
from tasks.models import Check
from tasks.services import gates
from tests.adapters.repository import shell
from tests.delivery.support import queued, write
from tests.world import ok

pytestmark = pytest.mark.slow

HELD = "in_review board:stalled"


@pytest.fixture
def meanwhile(monkeypatch):
    """Do something just before the next call of a function."""

    def arrange(owner, name, action):
        function = getattr(owner, name)

        def call(*arguments):
            monkeypatch.setattr(owner, name, function)
            action()
            return function(*arguments)

        monkeypatch.setattr(owner, name, call)

    return arrange


def test_a_worker_that_has_lost_its_lease_reports_nothing(team, clock):
    task = team.submit(write("app/a"))
    (frozen,) = leases.claim(task["id"]).branches
    clock.advance(21)
    assert leases.claim(task["id"])
    assert not gates.pass_checks(ticket_of(frozen), has_changes=False)
    assert team.state(task) == "in_review system:checks"


def test_a_subtask_that_lands_during_its_parents_last_check_is_not_left_behind(team, world, meanwhile):
    parent = team.submit(write("app/a"))
    team.step()

    def finish_a_subtask():
        team.finish(write("app/b"), parentId=parent["id"])

    meanwhile(landing, "check_steps", finish_a_subtask)
    team.deliver()
    assert (team.state(parent), team.files()) == ("done landed", {"app/a", "app/b"})


def test_a_subtask_that_lands_during_its_parents_review_is_not_left_behind(team, world):
    team.work(parent := team.task(world.backend), "true", "in_review")
    team.deliver()
    team.finish(write("app/a"), parentId=parent["id"])
    ok(team.approve(parent))
    team.deliver()
    assert (team.state(parent), team.files()) == ("done landed", {"app/a"})


@pytest.mark.parametrize(
    ("change", "state"),
    [
        (lambda team: team.set(land="branch"), "done on_branch"),
        (lambda team: team.set(checkCommand="[ ! -e app/a ]"), "todo agent:work"),
        (lambda team: team.set(protectedPaths=["app"]), "in_review board:review"),
        (lambda team: team.world.configure(status="paused"), "in_review system:landing"),
    ],
)
def test_a_setting_that_changes_during_a_landing_is_obeyed(team, meanwhile, change, state):
    task = team.submit(write("app/a"))
    meanwhile(landing, "check_steps", lambda: change(team))
    team.deliver()
    assert (team.state(task), team.files()) == (state, set())


def test_failed_work_whose_author_has_left_goes_to_the_board(team, world):
    with team.run(world.backend, task := team.task(world.backend)) as run:
        ok(run.checkout(task))
        run.shell("touch app/forgotten")
        ok(run.move(task, "done"))
        ok(world.board.edit(task, assigneeAgentId=None))
    team.deliver()
    assert (team.state(task), "app/forgotten" in team.last_comment(task)) == ("blocked board:blocked", True)


def test_an_old_clone_on_another_machine_does_not_stand_for_a_dead_workers(team, world, settings, tmp_path, clock):
    team.work(task := team.task(world.backend), write("app/early"), "todo")
    here, there = settings.DATA_DIR, tmp_path / "there"
    there.mkdir()
    settings.DATA_DIR = there
    with team.run(world.backend, task) as run:
        ok(run.checkout(task))
        run.shell(write("app/late"))
        ok(run.move(task, "done"))
        run.abandon()
    for settings.DATA_DIR, files in [(here, set()), (there, {"app/early", "app/late"})]:
        team.deliver()
        assert team.files() == files
        clock.advance(6)


def test_a_branch_that_was_deleted_is_not_taken_for_no_change(team):
    task = team.submit(write("app/a"))
    team.git("branch -D paperclip/ACME-1")
    team.deliver()
    assert (team.state(task), team.changes(task)["head"] in team.last_comment(task)) == (HELD, True)


def test_work_that_a_person_took_off_the_target_lands_again_when_it_is_reopened(team, world):
    world.configure(requireReview=True)
    task = team.finish(write("app/a"))
    for is_reopened in (False, True):
        if is_reopened:
            team.git("reset -q --hard HEAD~")
            ok(world.board.move(task, "todo"))
            world.finish(world.backend, task)
            team.deliver()
        ok(team.approve(task))
        team.deliver()
        assert (team.state(task), team.files()) == ("done landed", {"app/a"})


def test_an_edit_in_the_way_of_one_task_does_not_hold_its_batch_for_ever(team, clock):
    tasks = queued(team, write("app/notes", "theirs"), write("app/b"))
    shell(team.repository, "echo mine > app/notes")
    for _ in range(2):
        team.deliver()
        clock.advance(61)
    assert [team.state(task) for task in tasks] == [HELD, "done landed"]


def test_lock_files_that_a_killed_git_left_do_not_stop_a_task(team, world, settings, clock):
    locks = "touch .git/index.lock .git/HEAD.lock .git/refs/heads/paperclip/ACME-1.lock"
    team.work(task := team.task(world.backend), locks, "todo")
    team.work(task, write("app/a"))
    team.push("app/b")
    [mirror] = settings.DATA_DIR.glob("mirrors/*.git")
    (lock := mirror / "refs/heads/main.lock").touch()
    os.utime(lock, (0, 0))
    for _ in range(2):
        team.deliver()
        clock.advance(61)
    assert (team.state(task), team.files()) == ("done landed", {"app/a", "app/b"})


def test_a_job_that_breaks_a_constraint_is_not_repeated_at_once(team, monkeypatch):
    task = team.submit(write("app/a"))
    monkeypatch.setattr(gates, "store_snapshot", lambda branch, _: branch.set(round=-1))
    team.deliver()
    assert (team.state(task), "IntegrityError" in team.last_comment(task)) == (HELD, True)


def test_old_checks_are_deleted_unless_a_task_shows_them(team, clock):
    task = team.submit(write("app/a", "BROKEN"))
    team.deliver()
    for days, kept in [(6, 2), (2, 1)]:
        clock.advance(days * 24 * 3600)
        expire_all()
        assert Check.objects.count() == kept
    assert team.changes(task)["check"]["status"] == "failed"
