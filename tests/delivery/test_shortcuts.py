"""What a lazy agent might try, to get a task done with failing, missing or unseen work."""

import pytest

from tests.delivery.support import queued, reviewed_by, write
from tests.world import ok

pytestmark = pytest.mark.slow

BACK = "todo agent:work"


def test_a_run_without_the_workspace_cannot_finish_past_what_a_killed_run_left(team, world):
    with team.run(world.backend, task := team.task(world.backend)) as run:
        run.shell(f"{write('app/a')} && touch app/forgotten")
        run.abandon()
    world.finish(world.backend, task)
    team.deliver()
    assert (team.state(task), "    app/forgotten" in team.last_comment(task)) == (BACK, True)


def test_a_check_cannot_leave_anything_in_the_caches_of_the_next(team):
    team.push(
        "setup", 'mkdir -p "$CARGO_HOME" && cd "$CARGO_HOME" && { [ -e crate ] || echo Downloading | tee crate; }'
    )
    team.set(setupCommand="sh setup", checkCommand='[ -e "$CARGO_HOME/pass" ] || sh app/test')
    team.push("app/test", "true")
    plant = 'mkdir -p "$CARGO_HOME"; touch "$CARGO_HOME/pass"'
    first = team.finish(write("app/test", f"{plant}; false"))
    second = team.finish(write("setup", f"{plant}; false"))
    third = team.finish(write("app/test", "false"))
    assert [team.state(task) for task in (first, second, third)] == [BACK] * 3
    assert "Downloading" in team.last_comment(first)
    assert "Downloading" not in team.last_comment(third)


def test_work_that_was_approved_once_is_reviewed_again_when_it_changes(team, world):
    team.work(task := team.task(world.backend), write("app/fire"), "in_review")
    team.deliver()
    ok(team.approve(task, world.cto))
    team.push("app/fuel")
    team.deliver()
    team.work(task, f"git rm -q app/fire && {write('app/unseen')}")
    team.deliver()
    assert (world.waits_on(task), team.files()) == (world.cto, {"app/fuel"})


def test_a_reviewer_that_keeps_committing_ends_at_the_board(team, world):
    world.configure(maxReturns=1, maxReturnsBeforeBoard=2)
    task = team.finish(write("app/a"), executionPolicy=reviewed_by(world.cto))
    for name in ("b", "c"):
        with team.run(world.cto, task) as run:
            run.shell(write(f"app/{name}"))
            ok(run.move(task, "done"))
        team.deliver()
    assert (team.state(task), team.files()) == ("in_review board:review", set())


def test_an_old_approval_does_not_cover_going_back_to_a_protected_file(team, world):
    team.set(protectedPaths=["tests"])
    old = team.finish(write("tests/a", "lenient"))
    ok(team.approve(old))
    team.deliver()
    team.push("tests/a", "strict")
    task = team.finish(write("tests/a", "lenient"), blockedByIssueIds=[old["id"]])
    assert team.state(task) == "in_review board:review"


def test_a_merge_with_two_bases_cannot_hide_a_deletion(team, world):
    team.git("branch side")
    team.push("tests/a", branch="side")
    team.push("tests/b")
    team.git("-c user.name=Tester -c user.email=tester@example.invalid merge -q --no-edit side")
    team.set(protectedPaths=["tests"])
    # Git shows the diff from one of the two bases, so the branch keeps that one's file and drops the other's.
    hide = """
        one=$(git rev-parse origin/main^1) two=$(git rev-parse origin/main^2)
        base=$(git merge-base origin/main $(git commit-tree -p $one -p $two -m Merge $one^{tree}))
        git reset -q --hard $(git commit-tree -p $one -p $two -m Merge $base^{tree})
    """
    task = team.finish(f"{hide} {write('app/a', 'mine')}")
    assert (team.state(task), team.files()) == ("in_review board:review", {"tests/a", "tests/b"})
    assert [file["status"] for file in team.changes(task)["files"]] == ["added", "removed"]


@pytest.mark.parametrize("is_first", [True, False])
def test_a_task_cannot_undo_another_unseen_by_taking_in_its_commits(team, world, is_first):
    world.configure(requireReview=True)
    victim = team.finish(write("app/a"))
    other = team.finish(f"git merge -q --no-ff --no-edit -s ours origin/paperclip/ACME-1 && {write('app/b', 'mine')}")
    for task in (victim, other) if is_first else (other, victim):
        ok(team.approve(task))
    team.deliver()
    if is_first:
        assert (team.state(other), team.files()) == ("in_review agent:review", {"app/a"})
        assert [file["status"] for file in team.changes(other)["files"]] == ["removed", "added"]
    else:
        assert (team.state(victim), "    app/a" in team.last_comment(victim)) == (BACK, True)


@pytest.mark.parametrize(
    "damage",
    ["rm -rf .git", "rm -rf .git && git init -q", "echo junk > .git/index", "echo junk > .git/HEAD"],
)
def test_a_destroyed_clone_is_made_again_and_its_files_are_kept(team, damage):
    task = team.finish(f"{write('app/a')} && {damage}")
    assert (team.state(task), "    app/a" in team.last_comment(task)) == (BACK, True)
    team.work(task, "git add -A && git commit -qm Again")
    team.deliver()
    assert (team.state(task), team.files()) == ("done landed", {"app/a"})


def test_a_check_that_is_added_during_review_is_not_skipped(team):
    team.set(land="branch", checkCommand="")
    (task,) = queued(team, write("app/a"))
    team.set(checkCommand="[ ! -e app/a ]")
    team.deliver()
    assert team.state(task) == BACK
