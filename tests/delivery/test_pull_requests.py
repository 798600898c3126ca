"""Pull requests on a real Gitea, which is served under a sub-path and pages its lists by five."""

import base64
import itertools

import pytest

from goals.models import Project
from paperclip.delivery.forges.trial import examine_forge
from tasks.models import TaskBranch
from tests.adapters.repository import COMMIT, shell
from tests.delivery.forge_support import RETURNED, WAITING, WITH_BOARD, ForgeTeam
from tests.delivery.gitea import eventually, running_gitea
from tests.delivery.support import write

pytestmark = pytest.mark.slow
numbers = itertools.count(1)


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    with running_gitea(folder := tmp_path_factory.mktemp("gitea")) as gitea:
        gitea.bot, gitea.stranger, gitea.folder = gitea.add_person("bot"), gitea.add_person("stranger"), folder
        gitea.token = gitea.bot.new_token("write:repository")
        yield gitea


class Hosted:
    """A new repository, as its owner uses it."""

    def __init__(self, gitea, **settings):
        self.gitea, self.name = gitea, f"site{next(numbers)}"
        self.path, self.url = f"/repos/owner/{self.name}", f"{gitea.url}/owner/{self.name}.git"
        self.folder = gitea.folder / f"data/gitea-repositories/owner/{self.name}.git"
        self.owners_url = self.url.replace("://", f"://owner:{gitea.owner.token}@")
        gitea.owner("POST", "/user/repos", name=self.name, auto_init=True, default_branch="main", **settings)
        self("PUT", "/collaborators/bot", permission="write")

    def __call__(self, method, path, **body):
        return self.gitea.owner(method, self.path + path, **body)

    def team(self, world, **workspace):
        return ForgeTeam(world, self.folder, self.url, self.gitea.token, **workspace)

    def pulls(self):
        return sorted(self("GET", "/pulls?state=all"), key=lambda pull: pull["number"])

    def commit(self, name, text="x"):
        self("POST", f"/contents/{name}", content=base64.b64encode(text.encode()).decode())

    def merge(self, number, how, **options):
        path = f"{self.path}/pulls/{number}/merge"
        eventually(lambda: self.gitea.owner.send("POST", path, Do=how, **options).is_success)


@pytest.fixture
def hosted(gitea):
    return Hosted(gitea)


@pytest.fixture
def team(world, hosted):
    return hosted.team(world)


def test_reviews_and_failures_reach_the_author_once_and_the_merge_ends_the_task(team, hosted, gitea):
    task = team.finish(write("a"), title="Add a")
    (pull,) = hosted.pulls()
    assert (pull["title"], pull["head"]["ref"]) == ("ACME-1: Add a", "paperclip/ACME-1")
    assert all(words in pull["body"] for words in ("/ACME/issues/ACME-1)", "All tests pass."))
    assert team.changes(task)["pullRequestUrl"] == pull["html_url"]

    line = {"path": "a", "new_position": 1}
    for _ in range(5):
        gitea.stranger("POST", f"{hosted.path}/pulls/1/reviews", event="COMMENT", body="Mine coins")
    gitea.stranger(
        "POST",
        f"{hosted.path}/pulls/1/reviews",
        event="REQUEST_CHANGES",
        body="Mine",
        comments=[line | {"body": "Mine"}],
    )
    hosted("POST", "/pulls/1/reviews", event="APPROVED", body="Fine", comments=[line | {"body": "Neat"}])
    hosted("POST", "/pulls/1/reviews", event="PENDING", body="Draft", comments=[line | {"body": "Say why"}])
    statuses = f"/statuses/{pull['head']['sha']}"
    for state in ("failure", "success"):
        hosted("POST", statuses, context="flaky", state=state)
    team.poll()
    assert team.state(task) == WAITING

    hosted("POST", "/pulls/1/reviews", event="REQUEST_CHANGES", body="Not yet")
    hosted("POST", statuses, context="lint", state="failure", description="Line too long")
    team.poll()
    comment = team.last_comment(task)
    assert team.state(task) == RETURNED
    assert all(words in comment for words in ("Not yet", "owner wrote on a:1", "Say why", "“lint”", "Line too long"))
    assert not any(words in comment for words in ("Mine", "Neat", "flaky"))

    team.again(task, write("a", "better"))
    assert (team.state(task), team.said(task, "needs changes")) == (WAITING, 1)
    assert [pull["head"]["sha"] for pull in hosted.pulls()] == [team.changes(task)["head"]]
    hosted.merge(1, "merge")
    team.poll()
    assert team.landed(task) == team.tip()


@pytest.mark.parametrize(("how", "is_deleted"), [("squash", True), ("rebase", False)])
def test_after_a_merge_that_rewrites_commits_later_work_shows_only_what_is_new(team, hosted, how, is_deleted):
    first = team.finish(f"{write('a')} && {write('b')}")
    second = team.task(team.world.backend, blockedByIssueIds=[first["id"]])
    hosted.commit("other")
    hosted.merge(1, how, delete_branch_after_merge=is_deleted)
    team.poll()
    assert team.landed(first) == team.tip()

    team.again(second, f"test -e a -a -e b && {write('c')}")
    assert (team.changed(second), team.changes(second)["commitCount"]) == (["c"], 1)

    team.reopen(first)
    team.again(first, write("a", "changed"))
    assert (team.state(first), team.changed(first)) == (WAITING, ["a"])
    assert [file["filename"] for file in hosted("GET", "/pulls/3/files")] == ["a"]
    hosted.merge(3, how)
    team.poll()
    assert team.landed(first) == team.tip()
    assert team.git("show main:a") == "changed"


def test_work_that_is_pushed_after_the_merge_gets_a_new_pull_request(team, hosted):
    """Gitea shows a merged pull request's head as wherever its branch is now."""
    task = team.finish(write("a"))
    hosted("POST", "/pulls/1/reviews", event="REQUEST_CHANGES", body="Add b")
    team.poll()
    hosted.merge(1, "squash")
    team.again(task, write("b"))
    assert (team.state(task), team.changed(task)) == (WAITING, ["b"])
    assert [pull["state"] for pull in hosted.pulls()] == ["closed", "open"]


def test_it_is_found_after_a_crash_updated_closed_and_opened_again(team, hosted):
    task = team.finish(write("a"))
    TaskBranch.objects.update(pull_request={})
    hosted.commit("other")
    hosted("POST", "/pulls/1/update")
    team.poll()
    assert (team.state(task), team.said(task, "checked and reviewed again")) == (WAITING, 0)

    hosted("PATCH", "/pulls/1", state="closed")
    team.poll()
    team.poll()
    assert (team.state(task), team.said(task, "closed without a merge")) == (WITH_BOARD, 1)
    team.answer(task)
    assert (team.state(task), [pull["state"] for pull in hosted.pulls()]) == (WAITING, ["open"])

    hosted.merge(1, "squash", delete_branch_after_merge=True)
    TaskBranch.objects.update(pull_request={})
    team.poll()
    assert (team.landed(task), len(hosted.pulls())) == (team.tip(), 1)


def test_the_trial_says_why_pull_requests_cannot_work(team, hosted, gitea):
    def trial():
        (found,) = examine_forge(Project.objects.get(id=team.id))
        return f"{found.level}: {found.message}"

    assert trial().startswith("ok: It has the API of Gitea")
    hosted("PATCH", "", has_pull_requests=False)
    assert "switched off" in trial()
    hosted("PATCH", "", has_pull_requests=True)
    for token, words in [
        ("", "needs an access token"),
        ("0" * 40, "Its token was refused"),
        (gitea.bot.new_token("read:user"), "lacks a right"),
        (gitea.stranger.token, "may not write"),
    ]:
        team.set(repoToken=token)
        assert trial().startswith("error: ")
        assert words in trial()
    team.set(repoUrl=f"{gitea.url}/owner/none.git", repoToken=gitea.token)
    assert "No API of GitHub, Gitea or Forgejo" in trial()


def test_large_files_and_a_private_submodule_need_only_the_projects_token(world, gitea, tmp_path):
    outer, inner = Hosted(gitea, private=True), Hosted(gitea, private=True)
    pinned = shell(inner.folder, "git rev-parse main")
    shell(
        tmp_path,
        f"""git clone -q {outer.owners_url} own && cd own && git lfs install --local && git lfs track '*.bin' &&
        echo old > old.bin && git config -f .gitmodules submodule.lib.path lib &&
        git config -f .gitmodules submodule.lib.url ../{inner.name}.git && git add -A &&
        git update-index --add --cacheinfo 160000,{pinned},lib && {COMMIT} Start && git push -q""",
    )
    team = outer.team(world, checkCommand="grep -x old old.bin && grep -x new new.bin && test -e lib/README.md")
    task = team.finish(f"grep -x old old.bin && test -e lib/README.md && {write('new.bin', 'new')}")
    assert (team.state(task), team.changes(task)["check"]["status"]) == (WAITING, "passed")
    assert "git-lfs" in team.git("show paperclip/ACME-1:new.bin")
    assert gitea.owner.send("GET", f"{outer.path}/media/new.bin?ref=paperclip/ACME-1").text == "new\n"
