"""The merge queue, the user's checkout, and how work flows along subtasks and blockers."""

import pytest
from django.utils import timezone

from paperclip.delivery import landing, leases, runner
from paperclip.delivery.runner import advance
from paperclip.workspaces.progress import Stopped
from tests.adapters.repository import shell
from tests.delivery.support import Team, queued, reviewed_by, write
from tests.workspaces.support import GitServer
from tests.world import ok

pytestmark = pytest.mark.slow


def test_ready_changes_are_checked_together(team):
    tasks = queued(team, *(write(f"app/{number}") for number in range(6)))
    before = team.checks
    team.deliver()
    assert ({team.state(task) for task in tasks}, team.checks - before) == ({"done landed"}, 1)
    landed = [team.changes(task)["landedCommit"] for task in tasks]
    assert landed[::-1] == team.git("rev-list --first-parent -6 main").split()


def test_changes_that_fail_only_together_are_split_and_the_later_one_returned(team):
    tasks = queued(team, *(write(f"app/{name}") for name in ("a", "fire", "b", "fuel", "c")))
    team.deliver()
    assert [team.state(task).split()[0] for task in tasks] == ["done", "done", "done", "todo", "done"]
    assert team.files() == {"app/a", "app/fire", "app/b", "app/c"}
    assert "    Burnt" in team.last_comment(tasks[3])
    assert team.changes(tasks[3])["check"]["status"] == "failed"


def test_a_conflict_comes_back_with_its_files_and_the_target_fetched(team):
    first, second = queued(team, write("app/notes", "first"), write("app/notes", "second"))
    team.deliver()
    assert (team.state(first), team.state(second)) == ("done landed", "todo agent:work")
    assert "    app/notes" in team.last_comment(second)
    team.work(second, f"! git merge -q origin/main && {write('app/notes', 'both')}")
    team.deliver()
    assert team.state(second) == "in_review agent:review"
    ok(team.approve(second))
    team.deliver()
    assert team.git("show main:app/notes") == "both"


@pytest.mark.parametrize("is_checked_out", [True, False])
def test_a_push_during_the_check_is_not_overwritten_and_the_result_is_checked_again(team, monkeypatch, is_checked_out):
    (task,), move = queued(team, write("app/fire")), landing.move_target
    pushes = [lambda: team.push("app/fuel")]

    def move_after_a_person(*arguments):
        for push in [pushes.pop() for _ in pushes]:
            push()
            team.git("checkout -q main" if is_checked_out else "checkout -q --detach")
        move(*arguments)

    monkeypatch.setattr(landing, "move_target", move_after_a_person)
    team.deliver()
    assert (team.state(task), team.files()) == ("todo agent:work", {"app/fuel"})


@pytest.mark.parametrize("edit", ["echo mine > app/notes", "echo a > .git/info/exclude; echo mine > app/a"])
def test_an_unsaved_edit_in_the_way_waits_on_the_board(team, world, clock, edit):
    shell(team.repository, f"git config merge.autoStash true; echo unrelated > draft; {edit}")
    task = team.finish(f"echo x > app/a && git add -f app/a && {write('app/notes', 'theirs')}")
    assert (team.state(task), "your checkout" in team.last_comment(task)) == ("in_review board:stalled", True)
    assert (shell(team.repository, "cat app/* | grep -c mine"), team.git("stash list")) == ("1", "")
    shell(team.repository, "git checkout -q app && rm -f app/a")
    clock.advance(61)
    team.deliver()
    assert (team.state(task), team.git("status --porcelain")) == ("done landed", "?? draft")


def test_a_refused_push_goes_to_the_board_and_loses_nothing(world, repository, tmp_path):
    shell(tmp_path, "git clone -q --bare repository remote.git")
    refuse = '#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo main is protected; exit 1; }\n'
    with GitServer(tmp_path) as server:
        (hook := tmp_path / "remote.git/hooks/update").write_text(refuse)
        hook.chmod(0o755)
        team = Team(
            world, tmp_path / "remote.git", repoUrl=f"{server.url}/remote.git", repoToken=server.token, land="merge"
        )
        task = team.finish(write("app/a"))
        assert (team.state(task), "main is protected" in team.last_comment(task)) == ("in_review board:stalled", True)
        hook.unlink()
        ok(world.board.post(f"/issues/{task['id']}/changes/retry"))
        team.deliver()
    assert (team.state(task), team.files()) == ("done landed", {"app/a"})


def test_a_task_that_is_cancelled_in_the_queue_does_not_land(team, world):
    cancelled, other = queued(team, write("app/a"), write("app/b"))
    lease = leases.claim(other["id"])
    ok(world.board.move(cancelled, "cancelled"))
    with pytest.raises(Stopped):
        runner.work_on(lease)
    lease.release(needs_slot=False)
    team.deliver()
    assert (team.files(), team.state(other)) == ({"app/b"}, "done landed")


def test_a_dead_workers_landing_is_finished_once_by_the_next(team, world, monkeypatch, clock):
    (task,) = queued(team, write("app/a"))
    team.push("app/other")
    with monkeypatch.context() as patch:
        patch.setattr(landing.gates, "record_landing", lambda *_: None)
        runner.work_on(leases.claim(task["id"]))
    main = team.git("rev-parse main")
    assert not advance(task["id"])
    clock.advance(21)
    team.deliver()
    assert (team.state(task), team.changes(task)["landedCommit"], team.git("rev-parse main")) == (
        "done landed",
        main,
        main,
    )


def test_a_task_that_kills_its_workers_goes_to_the_board(team, world, clock):
    task = team.submit(write("app/a"))
    for _ in range(3):
        assert leases.claim(task["id"])
        clock.advance(21)
    team.deliver()
    assert (team.state(task), team.checks) == ("in_review board:stalled", 0)


def test_checks_have_a_cap_and_work_that_needs_none_goes_past_it(team, settings):
    settings.MAX_CHECKS = 1
    running, later, empty = (team.submit(script) for script in (write("app/a"), write("app/b"), "true"))
    (lease := leases.claim(running["id"])).take_slot()
    assert [advance(task["id"]) for task in (later, later, empty)] == [True, False, True]
    assert (team.checks, team.state(empty)) == (0, "done unchanged")
    lease.release(needs_slot=False)
    team.deliver()
    assert team.files() == {"app/a", "app/b"}
    assert not leases.leased(timezone.now())


@pytest.mark.parametrize("land", ["merge", "branch"])
def test_subtasks_land_on_their_parents_branch_so_its_review_covers_them(team, world, land):
    team.set(land=land, protectedPaths=["tests"])
    epic = team.task(world.frontend, executionPolicy=reviewed_by(world.cto))
    first = team.task(world.backend, parentId=epic["id"])
    second = team.task(world.backend, parentId=epic["id"], blockedByIssueIds=[first["id"]])
    team.work(first, write("tests/a"))
    team.deliver()
    ok(team.approve(first))
    team.deliver()
    team.work(second, f"test -e tests/a && {write('app/b')}")
    team.deliver()
    assert (team.files(), team.files("paperclip/ACME-1")) == (set(), {"tests/a", "app/b"})
    assert [file["path"] for file in team.changes(second)["files"]] == ["app/b"]

    team.work(epic, "test -e app/b")
    team.deliver()
    assert [file["path"] for file in team.changes(epic)["files"]] == ["app/b", "tests/a"]
    ok(team.approve(epic, world.cto))
    team.deliver()
    assert team.state(epic) == ("done landed" if land == "merge" else "done on_branch")
    assert team.files() == ({"tests/a", "app/b"} if land == "merge" else set())


def test_a_parent_cannot_drop_what_its_subtask_landed(team, world):
    with team.run(world.frontend, epic := team.task(world.frontend)) as run:
        ok(run.checkout(epic))
        team.finish(write("app/theirs"), parentId=epic["id"])
        run.shell(write("app/mine"))
        ok(run.move(epic, "done"))
    team.deliver()
    assert team.files() == {"app/mine", "app/theirs"}


def test_a_subtask_that_lands_elsewhere_needs_its_parents_review(team, world):
    epic = world.task(world.frontend, executionPolicy=reviewed_by(world.cmo))
    task = team.finish(write("app/a"), parentId=epic["id"])
    assert (world.waits_on(task), team.files()) == (world.cmo, set())


def test_a_task_starts_with_the_code_of_its_blockers_even_on_their_own_branches(team, world):
    team.set(land="branch")
    blockers = [team.task(world.backend) for _ in range(3)]
    early = team.task(world.frontend)
    team.work(early, write("app/early"), "todo")
    late = team.task(world.designer, blockedByIssueIds=[task["id"] for task in blockers])
    ok(world.board.edit(early, blockedByIssueIds=[blockers[0]["id"]]))
    for task, script in zip(blockers, [write("app/a", "one"), write("app/b"), write("app/a", "two")], strict=True):
        team.work(task, script)
        team.deliver()
    team.work(early, "test -e app/early -a -e app/a")
    with team.run(world.designer, late) as run:
        assert run.shell("cat app/a app/b; git status --porcelain") == "one\nx"
        assert run.workspace.unmerged == {"ACME-3": team.changes(blockers[2])["head"]}


def test_a_reopened_task_lands_only_what_is_new(team, world):
    task = team.finish(write("app/a"))
    for script, files in [("true", ["app/a"]), (write("app/b"), ["app/b"])]:
        ok(world.board.move(task, "todo"))
        team.work(task, script)
        team.deliver()
        changes = team.changes(task)
        assert (team.state(task), changes["landedCommit"]) == ("done landed", team.git("rev-parse main"))
        assert [file["path"] for file in changes["files"]] == files


def test_code_flows_through_a_blocker_that_changed_nothing(team):
    team.set(land="branch")
    task = team.finish(write("app/a"))
    for _ in range(2):
        task = team.finish("test -e app/a", blockedByIssueIds=[task["id"]])
        assert team.state(task) == "done unchanged"
