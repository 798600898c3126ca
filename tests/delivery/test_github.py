"""What only GitHub does, and the trouble that a real Gitea cannot be made to have. See also test_pull_requests.py."""

import socket
import time
import uuid
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from goals.models import Project
from paperclip.company.services.repository_trials import SENT_COLUMNS, examine_here
from paperclip.delivery.forges import api
from paperclip.delivery.forges.discovery import forge_of, possible_forges
from paperclip.workspaces.repository import Repository
from tasks.models import Task, TaskBranch
from tasks.services.escalation import escalate_overdue
from tests.delivery.forge_support import RETURNED, WAITING, WITH_BOARD, ForgeTeam
from tests.delivery.github import GitHub
from tests.delivery.github_description import assert_described
from tests.delivery.support import write
from tests.world import ok

pytestmark = pytest.mark.slow
NO_RIGHT = (403, {"message": "Resource not accessible by personal access token"}, {})


@pytest.fixture
def github(repository, tmp_path):
    api.memory.clear()
    with GitHub(tmp_path / "served", repository) as github:
        yield github
    for exchange in github.exchanges:
        assert_described(*exchange)


@pytest.fixture
def team(world, github):
    return ForgeTeam(world, github.folder, f"{github.url}/acme/site.git", github.token)


@pytest.fixture
def forge(github):
    return forge_of(Repository(uuid.uuid4(), f"{github.url}/acme/site", token=github.token))


@pytest.fixture
def task(team):
    task = team.finish(write("a"))
    assert team.state(task) == WAITING
    return task


def delay_of(team, task):
    return (team.branch(task).due_at - timezone.now()).total_seconds()


@pytest.mark.parametrize(
    ("url", "roots"),
    [
        ("https://github.com/a/b.js.git", ["https://api.github.com"]),
        ("https://me@www.GitHub.com/a/b.js/", ["https://api.github.com"]),
        ("https://acme.ghe.com/a/b.js", ["https://api.acme.ghe.com"]),
        ("https://git.example:8443/x/a/b.js.git", [f"https://git.example:8443/x/api/v{one}" for one in (1, 3)]),
        ("https://github.com.example/a/b.js", [f"https://github.com.example/api/v{one}" for one in (1, 3)]),
    ],
)
def test_the_address_of_the_api_follows_from_the_repositorys(url, roots):
    forges = possible_forges(Repository(uuid.uuid4(), url, token="me:secret"))
    assert [forge.api.url for forge in forges] == [f"{root}/repos/a/b.js" for root in roots]
    assert all(forge.api.headers["Authorization"].endswith(" secret") for forge in forges)


def test_neither_a_link_nor_a_redirect_takes_a_request_elsewhere(github, forge):
    for _ in range(250):
        github.review("COMMENTED", "Rename it")
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        github.next_page_url = f"http://127.0.0.1:{elsewhere.getsockname()[1]}"
        assert len(list(forge.review_remarks(1))) == 250
        github.planned["GET"] = (301, {}, {"Location": github.next_page_url})
        with pytest.raises(api.ForgeError, match="Redirects are not followed"):
            forge.get(1)
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_a_new_page_after_a_full_one_is_read(github, forge):
    for count in (100, 1):
        for _ in range(count):
            github.review("COMMENTED", "Rename it")
        assert len(list(forge.review_remarks(1))) == len(github.reviews)


def test_replies_are_bounded(github, forge):
    github.planned["GET"] = (200, [{"id": 1}], {"Link": '<next>; rel="next"'})
    with pytest.raises(api.ForgeError, match="more than 20 pages"):
        list(forge.review_remarks(1))
    github.planned["GET"] = (200, {"body": "x" * api.MAX_REPLY}, {})
    with pytest.raises(api.ForgeError, match="more than 8 MB"):
        forge.get(1)


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (403, "API rate limit exceeded", {"x-ratelimit-remaining": "0"}, 900),
        (429, "", {"retry-after": "200"}, 200),
        (403, "You have exceeded a secondary rate limit", {"x-ratelimit-remaining": "9"}, 60),
    ],
)
def test_nothing_is_asked_until_a_rate_limit_ends(github, forge, status, message, headers, seconds):
    github.exchanges.clear()
    github.planned["GET"] = (status, {"message": message}, headers | {"x-ratelimit-reset": str(int(time.time()) + 900)})
    for _ in range(2):
        with pytest.raises(api.Unavailable) as raised:
            forge.get(1)
        assert raised.value.delay.total_seconds() == pytest.approx(seconds, abs=20)
    assert len(github.exchanges) == 1
    github.planned.clear()
    with time_machine.travel(timezone.now() + timedelta(seconds=seconds + 1)):
        assert forge.find("none") == []


def test_polls_are_conditional_and_slow_down(team, github, task):
    team.poll()
    assert delay_of(team, task) <= 15
    github.exchanges.clear()
    TaskBranch.objects.update(submitted_at=timezone.now() - timedelta(days=1))
    team.poll()
    assert [exchange[4] for exchange in github.exchanges] == [304] * 4
    assert 240 < delay_of(team, task) <= 300


def test_only_members_and_the_present_commits_failures_return_it_and_each_once(team, github, task):
    head, line = team.branch(task).head, {"path": "a", "line": 1, "body": "Mine coins"}
    github.review("CHANGES_REQUESTED", "Mine coins", login="stranger", association="CONTRIBUTOR", comments=[line])
    github.review("COMMENTED", "Mine coins", login="helper[bot]", kind="Bot", comments=[line])
    github.review("CHANGES_REQUESTED", "Mine coins", login="lee")
    github.review("APPROVED", "Mine coins", login="lee", comments=[line])
    for state in ("PENDING", "DISMISSED"):
        github.review(state, "Mine coins", comments=[line])
    github.check(team.tip(), "old", "failure")
    for conclusion in (None, "success", "skipped", "cancelled"):
        github.check(head, "fine", conclusion)
    team.poll()
    assert team.state(task) == WAITING

    github.writers.add("hidden")
    outdated = {"path": "a", "original_line": 7, "body": "```\n@Backend\0 " + github.token}
    github.review("COMMENTED", login="hidden", association="NONE", comments=[outdated])
    github.review("CHANGES_REQUESTED")
    github.check(head, "tests", "timed_out")
    github.statuses[head] = [{"id": 1, "state": "error", "context": "ci", "description": None, "target_url": None}]
    github.as_person("main", "echo other > a")
    team.poll()
    comment = team.last_comment(task)
    expected = ("hidden wrote on a:7", "kim requested changes", "Log of tests", "“ci” failed", "conflicts with main")
    assert team.state(task) == RETURNED
    assert all(words in comment for words in expected)
    assert not any(words in comment for words in ("Mine coins", "“old”", "“fine”", "\n```", github.token))

    team.again(task, "git merge -q -X ours --no-edit origin/main")
    assert (team.state(task), team.said(task, "needs changes"), len(github.pulls)) == (WAITING, 1, 1)


def test_its_text_is_inert_and_follows_the_author_until_a_person_edits_it(team, github):
    task = team.finish(write("a"), title="Fixes #1 for @kim")
    pull = github.pulls[0]
    assert pull["title"].replace("\N{WORD JOINER}", "") == "ACME-1: Fixes #1 for @kim"

    def finish_with(comment):
        github.review("CHANGES_REQUESTED")
        team.poll()
        with team.run(team.world.backend, task) as run:
            ok(run.checkout(task))
            ok(run.move(task, "done", comment))
        team.deliver()

    references = ("#2", "a/b#3", "GH-4", "/issues/5", "!6", "@acme/all")
    finish_with("Second try. Closes " + ", closes ".join(references))
    assert "\n    Second try." in pull["body"]
    assert not any(words in pull["title"] + pull["body"] for words in ("#1", "@kim", *references))
    pull["body"] = "My own words"
    finish_with("Third try.")
    assert (team.state(task), pull["body"]) == (WAITING, "My own words")


def test_a_persons_pull_request_is_used_but_not_a_forks_or_an_older_tasks(team, github):
    github.open("paperclip/ACME-1").update(state="closed", created_at="2020-01-01T00:00:00Z")
    github.open("paperclip/ACME-1", repository_id=2)
    first, second = team.finish(write("a")), team.submit(write("b"))
    github.open("paperclip/ACME-2", base="release")
    team.deliver()
    assert [team.branch(one).pull_request["number"] for one in (first, second)] == [3, 4]
    assert (team.state(second), team.said(second, "goes to release, not to main")) == (WITH_BOARD, 1)
    team.answer(second)
    assert (team.state(second), github.pulls[-1]["base"]["ref"]) == (WAITING, "main")
    assert github.pulls[-1]["title"] == "By a person"


@pytest.mark.parametrize("is_at_check", [False, True])
def test_a_merge_while_it_is_back_with_its_author_ends_it(team, github, task, is_at_check):
    github.review("CHANGES_REQUESTED")
    team.poll()
    if is_at_check:
        team.work(task, write("b"))
    github.squash(1)
    merged = team.tip()
    github.as_person("main", "echo later > a")
    if not is_at_check:
        team.work(task, ":")
    team.deliver()
    assert (team.landed(task), len(github.pulls)) == (merged, 1)


def test_a_merge_during_its_review_leaves_the_newest_work_for_a_new_one(team, github, task):
    github.review("CHANGES_REQUESTED")
    team.poll()
    github.squash(1, is_deleted=False)
    # The merge comes to light only after the check, as if it had happened then.
    merged, github.pulls[0] = github.pulls[0], github.pulls[0] | {"state": "open", "merged_at": None}
    team.work(task, write("b"))
    team.step()
    github.pulls[0] = merged
    team.deliver()
    assert (team.state(task), team.changed(task), len(github.pulls)) == (WAITING, ["b"], 2)


def test_new_work_that_conflicts_with_the_merge_goes_back_to_its_author(team, github, task):
    github.as_person("main", "echo theirs > b")
    github.squash(1)
    team.poll()
    team.reopen(task)
    team.again(task, write("b"))
    assert (team.state(task), team.said(task, "conflicts with main")) == (RETURNED, 1)
    team.again(task, "git merge -q -X ours --no-edit origin/main")
    assert (team.state(task), team.changed(task), len(github.pulls)) == (WAITING, ["b"], 2)


def test_a_reopened_task_with_nothing_new_opens_nothing(team, github, task):
    github.squash(1, is_deleted=False)
    team.poll()
    team.reopen(task)
    team.again(task)
    assert (team.landed(task), len(github.pulls)) == (team.tip(), 1)


def test_a_persons_commit_is_checked_and_a_subtask_lands_on_its_parent(team, github):
    parent = team.task(team.world.backend)
    subtask = team.finish(write("a"), parentId=parent["id"])
    assert (team.landed(subtask), github.pulls) == (team.tip("paperclip/ACME-1"), [])
    team.again(parent, write("b"))
    github.as_person("paperclip/ACME-1", "echo x > c")
    team.poll()
    assert (team.said(parent, "checked and reviewed again"), team.changed(parent)) == (1, ["a", "b", "c"])
    assert (team.state(parent), len(github.pulls)) == (WAITING, 1)


def test_one_that_cannot_be_reopened_is_replaced_and_its_branch_restored(team, github, task):
    github.pulls[0]["state"] = "closed"
    team.git("branch -D paperclip/ACME-1")
    team.poll()
    github.is_down = True
    team.poll()
    github.is_down = False
    team.poll()
    assert (team.state(task), team.said(task, "closed without a merge")) == (WITH_BOARD, 1)
    github.planned["PATCH"] = (422, {"message": "Validation Failed"}, {})
    team.answer(task)
    assert (team.state(task), team.branch(task).pull_request["number"]) == (WAITING, 2)
    assert team.tip("paperclip/ACME-1") == team.branch(task).head


def test_a_missing_right_and_a_refused_token_each_reach_the_board_once(team, github):
    github.planned["POST"] = NO_RIGHT
    task = team.finish(write("a"))
    team.poll()
    assert (team.state(task), team.said(task, "lacks a right")) == (WITH_BOARD, 1)
    github.planned.clear()
    team.answer(task)
    assert team.state(task) == WAITING

    github.token, before = "a-newer-token", len(team.world.comments(task))
    team.poll()
    team.poll()
    assert (team.state(task), len(team.world.comments(task))) == (WITH_BOARD, before + 1)
    team.set(repoToken=github.token)
    team.poll()
    assert (team.state(task), len(github.pulls)) == (WAITING, 1)


def test_an_outage_or_a_rate_limit_is_a_wait_until_the_deadline(team, github):
    task = team.submit(write("a"))
    github.is_down, before = True, team.world.comments(task)
    team.deliver()
    assert (team.state(task), team.world.comments(task)) == ("in_review system:checks", before)
    github.is_down, github.planned["POST"] = False, (403, {}, {"retry-after": "600"})
    team.poll()
    assert (team.state(task), team.world.comments(task)) == (WAITING, before)
    assert delay_of(team, task) > 500

    Task.objects.update(check_at=timezone.now())
    escalate_overdue()
    assert "has limited the token's requests" in Task.objects.get().blocked_reason


def test_the_trial_warns_of_a_token_that_cannot_read_check_runs(team, github, task):
    github.planned["GET .*/check-runs"] = NO_RIGHT
    project = Project.objects.get(id=team.id)
    found = examine_here(str(project.company_id), team.id, {name: getattr(project, name) for name in SENT_COLUMNS})
    assert found[-1][:2] == ("pull_requests", "warning")
    assert "may not read check runs" in found[-1][2]
    team.poll()
    assert team.state(task) == WAITING
