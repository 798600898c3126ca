"""Collect, check and review: what a task must pass before it is done."""

import pytest

from paperclip.delivery import checks
from paperclip.sandbox.bubblewrap import BubblewrapTree
from paperclip.sandbox.support import support
from tests.adapters.repository import shell
from tests.delivery.support import CHECK, Team, reviewed_by, write
from tests.skipping import skip_outside_ci
from tests.workspaces.support import GitServer
from tests.world import ok, refused

pytestmark = pytest.mark.slow

BACK = "todo agent:work"
HELD = "in_review board:stalled"


def test_done_means_checked_and_on_main(team, world):
    task = team.task(world.backend)
    reply = team.work(task, write("app/a", "one"))
    assert (reply["status"], reply["waitingOn"]["type"], reply["waitingOn"]["reason"]) == (
        "in_review",
        "system",
        "checks",
    )
    assert reply["waitingOn"]["escalatesAt"]
    assert refused(team.approve(task)) == (422, "at_gate")
    team.step()
    assert team.state(task) == "in_review system:landing"
    team.step()
    changes, main = team.changes(task), team.git("rev-parse main")
    assert (team.state(task), team.checks) == ("done landed", 1)
    assert (changes["branch"], changes["head"], changes["landedCommit"]) == ("paperclip/ACME-1", main, main)
    assert [(file["path"], file["added"], file["removed"]) for file in changes["files"]] == [("app/a", 1, 0)]
    assert [commit["subject"] for commit in changes["commits"]] == ["Write app/a"]
    assert (changes["check"]["status"], changes["check"]["commit"]) == ("passed", main)
    assert ((team.repository / "app/a").read_text(), team.git("status --porcelain")) == ("one\n", "")
    assert team.git("branch --format='%(refname:short)'").split() == ["main", "paperclip/ACME-1"]


def test_by_default_the_work_stays_on_its_branch(world, repository):
    team = Team(world, repository)
    task = team.finish(write("app/a"))
    assert (team.state(task), team.files(), team.files("paperclip/ACME-1")) == ("done on_branch", set(), {"app/a"})


def test_a_task_that_changed_nothing_says_so(team, world):
    assert team.state(team.finish("true")) == "done unchanged"
    assert team.state(team.finish(f"{write('app/a')} && git revert --no-edit HEAD")) == "done unchanged"
    assert team.checks == 0


def test_a_task_in_a_plain_folder_is_done_only_if_no_check_was_asked_for(team, tmp_path):
    team.set(cwd=str(tmp_path / "home"))
    assert team.state(team.finish("touch a")) == HELD
    team.set(checkCommand="")
    assert team.state(team.finish("touch a")) == "done unchanged"


def test_a_check_reaches_a_port_of_this_machine_only_if_the_project_allows_it(team, tmp_path):
    if support().tree is not BubblewrapTree:
        skip_outside_ci("Only bubblewrap guards the network.")
    with GitServer(tmp_path) as server:
        team.set(checkCommand=f"curl -sS {server.url}")
        assert team.changes(team.finish(write("app/a")))["check"]["status"] == "failed"
        team.set(allowedDomains=[server.url.removeprefix("http://")])
        assert team.state(team.finish(write("app/b"))) == "done landed"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("touch app/forgotten", "    app/forgotten"),
        (f"git checkout -qb side && {write('app/a')}", "    the branch side"),
        (f"git checkout -q --detach && {write('app/a')}", "    a detached HEAD"),
        ("echo two > app/notes && git stash -q", "    the stash"),
        ("echo two > app/notes && git update-index --assume-unchanged app/notes", "    app/notes"),
        ("echo two > app/notes && git update-index --skip-worktree app/notes", "    app/notes"),
        (f"git checkout -qb side && git branch -qD paperclip/ACME-1 && {write('app/a')}", "    the branch side"),
        (f"git checkout -q --orphan new && {write('app/a')} && git branch -M paperclip/ACME-1", "shares no history"),
        (write("app/a", "BROKEN"), "    app/a:BROKEN"),
        (f"{write('app/a', 'BROKEN')} && git replace HEAD HEAD~ && git reset -q --hard", "    app/a"),
    ],
)
def test_missing_or_failing_work_comes_back_with_its_name(team, world, script, words):
    task = team.finish(script, executionPolicy=reviewed_by(world.cto))
    assert (team.state(task), team.files()) == (BACK, set())
    assert words in team.last_comment(task)
    assert world.wakes(world.cto) == []


def test_work_that_keeps_failing_ends_at_a_person_who_can_land_it_with_a_reason(team, world):
    world.configure(maxReturns=1, maxReturnsBeforeBoard=2)
    task = team.finish(write("app/a", "BROKEN"))
    with world.run(world.ceo) as run:
        ok(run.say(task, "Try again."))
    team.work(task, "true")
    team.deliver()
    assert team.state(task) == "blocked board:blocked"

    path = f"/issues/{task['id']}/changes/waive-check"
    with world.run(world.ceo) as run:
        assert refused(run.post(path, reason="Trust me.")) == (403, "board_only")
    assert refused(world.board.post(path, reason="Flaky.", commit="0" * 40)) == (422, "stale_review")
    ok(world.board.post(path, reason="The check is wrong."))
    team.deliver()
    assert (team.state(task), team.files(), team.changes(task)["checkWaived"]) == ("done landed", {"app/a"}, True)
    history = ok(world.board.get(f"/issues/{task['id']}/activity"))
    assert [entry["details"]["comment"] for entry in history if entry["action"] == "issue.check_waived"] == [
        "The check is wrong."
    ]


def test_the_check_has_a_clean_checkout_and_neither_token_nor_secrets(team, world, repository):
    ok(world.board.post("{C}/secrets", name="key", value="a-secret-of-the-project"))
    (repository / ".env").write_text("copied")
    look = 'echo "$MODE [$KEY] [$PAPERCLIP_API_KEY]" $(ls -A . ~ | grep -v : | sort); touch ~/left'
    team.set(
        setupCommand="touch ready", checkCommand=look, copyFiles=[".env"], env={"MODE": "ci", "KEY": "${secret:key}"}
    )
    for name in ("a", "b"):
        task = team.finish(f"echo out >> .git/info/exclude && touch out && {write(f'app/{name}')}")
        assert team.changes(task)["check"]["output"].splitlines()[-1] == "ci [] [] .git app ready"


def test_a_key_that_its_agent_commits_is_masked_in_the_diff_and_the_check(team, world):
    key = "a-key-of-the-agent"
    ok(world.board.patch(f"/agents/{world.backend.id}", adapterType="process", adapterConfig={"env": {"KEY": key}}))
    task = team.finish(write("app/a", f"BROKEN {key}"))
    (file,) = ok(world.board.get(f"/issues/{task['id']}/changes/diff"))
    for text in (file["patch"], team.changes(task)["check"]["output"], team.last_comment(task)):
        assert "BROKEN ***REDACTED***" in text


@pytest.mark.parametrize(
    ("text", "words"), [("sleep 60", "did not end within 1 seconds"), ("yes", "stopped after it had printed 1 MB")]
)
def test_a_check_that_hangs_or_floods_goes_to_the_author(team, monkeypatch, text, words):
    monkeypatch.setattr(checks, "MAX_OUTPUT", 2**20)
    team.set(checkCommand="[ ! -e app/test ] || sh app/test", checkTimeoutSec=1 if "sleep" in text else 60)
    task = team.finish(write("app/test", text))
    assert (team.state(task), words in team.last_comment(task)) == (BACK, True)
    assert len(team.last_comment(task)) < 10_000


@pytest.mark.parametrize(
    ("workspace", "words"),
    [
        ({"checkCommand": "no-such-command | cat"}, "A command was not found"),
        ({"setupCommand": "echo registry-is-down; false"}, "Set-up failed"),
        ({"cwd": "/no/such/place"}, "does not exist"),
        ({"repoRef": "gone"}, "no commit “gone”"),
    ],
)
def test_trouble_that_is_not_the_authors_goes_to_the_board_once(team, world, repository, clock, workspace, words):
    task = team.submit(write("app/a"))
    team.set(**workspace)
    world.forget_wakes()
    for _ in range(2):
        team.deliver()
        clock.advance(61)
    assert (team.state(task), world.notices(), world.wakes(world.backend)) == (HELD, ["stalled"], [])
    assert [words in comment["body"] for comment in world.comments(task)] == [False, True]
    team.set(checkCommand=CHECK, setupCommand="", cwd=str(repository), repoRef="main")
    team.deliver()
    assert team.state(task) == "done landed"


def test_a_red_target_holds_others_and_lets_its_mending_through(team, world, clock):
    team.push("app/old", "BROKEN")
    task = team.finish(write("app/a"))
    assert (team.state(task), "fails on main by itself" in team.last_comment(task)) == (HELD, True)
    checks_run = team.checks
    clock.advance(61)
    team.deliver()
    assert team.checks == checks_run
    assert team.state(team.finish(write("app/old", "mended"))) == "done landed"
    ok(world.board.say(task, "It is mended."))
    team.deliver()
    assert (team.state(task), team.files()) == ("done landed", {"app/old", "app/a"})


def test_reviewers_are_woken_only_after_the_check_and_approve_one_commit(team, world):
    task = team.submit(write("app/a"), executionPolicy=reviewed_by(world.cto, world.cmo))
    assert (world.wakes(world.cto), world.inbox(world.cto)) == ([], [])
    team.deliver()
    assert world.wakes(world.cto) == ["execution_review_requested"]
    ok(team.approve(task, world.cto))
    team.push("app/slipped-in", branch="paperclip/ACME-1")
    ok(team.approve(task, world.cmo))
    team.deliver()
    assert (world.waits_on(task), team.files()) == (world.cto, set())
    assert len(team.changes(task)["files"]) == 2
    for reviewer in (world.cto, world.cmo):
        ok(team.approve(task, reviewer))
    team.deliver()
    assert team.state(task) == "done landed"


def test_a_reviewer_who_read_an_earlier_commit_cannot_approve_the_next(team, world):
    task = team.finish(write("app/a"), executionPolicy=reviewed_by(world.cto))
    seen = team.changes(task)["head"]
    with world.run(world.cto) as slow:
        ok(world.board.move(task, "todo"))
        team.work(task, write("app/b"))
        team.deliver()
        assert refused(slow.move(task, "done")) == (422, "stale_review")
        assert refused(team.approve(task, commit=seen)) == (422, "stale_review")
        ok(slow.move(task, "done", commit=team.changes(task)["head"]))


@pytest.mark.parametrize(
    "script",
    [
        write("tests/deep/a"),
        write("app/Conftest.py"),
        write(".gitmodules", "#"),
        write(".lfsconfig", "#"),
        "git mv ci.sh app/ && git commit -qm Move",
    ],
)
def test_a_change_to_a_protected_path_needs_a_person(team, world, script):
    team.push("ci.sh")
    team.set(protectedPaths=["tests/", "conftest.py", "/ci.sh"])
    task = team.finish(script, executionPolicy=reviewed_by(world.cto))
    ok(team.approve(task, world.cto))
    assert team.state(task) == "in_review board:review"
    assert refused(team.approve(task, world.ceo)) == (403, "not_reviewer")
    ok(team.approve(task))
    team.deliver()
    assert team.state(task) == "done landed"
    assert team.state(team.finish(write("app/ci.sh", "other"))) == "done landed"


def test_an_agent_cannot_move_a_task_away_from_its_gates(team, world):
    task = team.finish(write("app/a", "BROKEN"))
    with world.run(world.ceo) as run:
        assert refused(run.edit(task, projectId=None)) == (403, "board_only")
    team.work(task, "true")
    assert refused(world.board.edit(task, projectId=None)) == (422, "at_gate")


def test_any_agent_or_person_takes_part_by_pushing_the_branch(team, world):
    task = team.task(world.frontend)
    shell(team.repository, "git branch paperclip/ACME-1")
    team.push("app/a", "BROKEN", "paperclip/ACME-1")
    world.finish(world.frontend, task)
    team.deliver()
    assert team.state(task) == BACK
    team.push("app/a", "mended", "paperclip/ACME-1")
    world.finish(world.frontend, task)
    team.deliver()
    assert team.state(task) == "done landed"


def test_a_task_is_not_checked_until_its_run_has_ended(team, world):
    with team.run(world.backend, task := team.task(world.backend)) as run:
        ok(run.checkout(task))
        ok(run.move(task, "done"))
        assert not team.step()
        run.shell(write("app/late"))
    team.deliver()
    assert team.files() == {"app/late"}


def test_a_task_that_no_worker_takes_goes_to_the_board_and_still_goes_on(team, world, clock):
    task = team.submit(write("app/a"))
    clock.pass_deadline()
    assert (team.state(task), "No worker" in world.read(task)["blockedReason"]) == (HELD, True)
    team.deliver()
    assert team.state(task) == "done landed"


def test_the_diff_is_cut_where_it_is_huge_and_names_odd_files(team, world):
    odd = "printf '\\0' > app/image && seq 400000 > app/huge && git mv app/notes 'app/ghi chú' && ln -s x app/link"
    task = team.finish(f"{odd} && {write('app/last')}")
    files = {file["path"]: file for file in ok(world.board.get(f"/issues/{task['id']}/changes/diff"))}
    assert (files["app/image"]["isBinary"], files["app/ghi chú"]["oldPath"]) == (True, "app/notes")
    assert (files["app/huge"]["isCut"], files["app/huge"]["added"]) == (True, 400_000)
    assert (files["app/last"]["patch"], files["app/last"]["isCut"]) == ("@@ -0,0 +1 @@\n+x\n", False)
