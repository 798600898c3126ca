"""A repository that is cloned from a URL, with a token. Also the trial of a project's settings."""

import subprocess

import pytest

from goals.models import Project
from paperclip.workspaces.trial import examine_repository
from tests.adapters.repository import shell
from tests.adapters.standin import succeeds
from tests.workspaces.support import GitServer, Site, commit, work

pytestmark = pytest.mark.slow


@pytest.fixture
def server(repository, tmp_path):
    shell(tmp_path, "git clone -q --bare repository served/site.git")
    with GitServer(tmp_path / "served") as server:
        yield server


@pytest.fixture
def remote(world, server):
    return Site(world, repoUrl=f"{server.url}/site.git", repoToken=server.token)


def problems(site):
    found = examine_repository(Project.objects.get(id=site.id))
    return " ".join(f"{one.level}: {one.message}" for one in found if one.level != "ok")


def test_it_is_cloned_and_pushed_to_with_a_token_that_is_stored_nowhere(ada, remote, server, tmp_path):
    (tmp_path / "home/.gitconfig").write_text(f"[credential]\nhelper = store --file {tmp_path}/home/stored\n")
    remote.task(ada)
    work(ada, f"env > seen && git config --list >> seen && {commit('a')}")
    assert shell(tmp_path / "served/site.git", "git show paperclip/ACME-1:a") == "x"
    assert subprocess.run(["grep", "-rlF", server.token, tmp_path], capture_output=True).stdout == b""


def test_work_goes_on_while_the_server_is_away_and_is_pushed_later(ada, remote, server, tmp_path):
    remote.task(ada)
    work(ada)
    token, server.token = server.token, "another"
    run = ada.run(f"{commit('a')}\n{succeeds()}")
    assert run["status"] == "succeeded"
    assert all(words in run["log"] for words in ("Going on with what was fetched before", "could not be pushed"))
    server.token = token
    work(ada)
    assert shell(tmp_path / "served/site.git", "git show paperclip/ACME-1:a") == "x"


def test_another_company_does_not_get_the_mirror(world, other_world, ada, remote, server, tmp_path):
    remote.task(ada)
    work(ada)
    bo = type(ada)(other_world, tmp_path / "Bo", "claude_local", {})
    Site(other_world, repoUrl=f"{server.url}/site.git").task(bo)
    assert bo.run(succeeds())["errorCode"] == "workspace_unavailable"


def test_the_trial_says_what_is_wrong_with_a_remote_repository(remote, server):
    assert problems(remote) == ""
    remote.set(repoRef="trunk")
    assert "no branch “trunk”. Its branches are: main." in problems(remote)
    remote.set(repoRef="main", repoToken="a-token-that-was-revoked")
    assert "Its token was refused" in problems(remote)
    remote.set(repoToken="")
    assert "It needs a token" in problems(remote)


def test_the_trial_says_what_is_wrong_with_a_local_one(site, repository, tmp_path, settings):
    assert problems(site) == ""
    site.set(copyFiles=[".env"])
    assert problems(site).startswith("warning: There is no file “.env”")
    shell(tmp_path, "mkdir plain && git init -q empty")
    for folder, words in [
        ("plain", "warning: Git does not track"),
        ("empty", "no commit yet"),
        ("none", "not exist"),
        ("data", "hidden"),
    ]:
        site.set(cwd=str(tmp_path / folder))
        assert words in problems(site)
    assert not (settings.DATA_DIR / "mirrors").exists()


def test_an_amend_that_could_not_be_pushed_is_not_undone(ada, remote, server, tmp_path):
    remote.task(ada)
    work(ada, commit("a"))
    token, server.token = server.token, "another"
    work(ada, "git mv a b && git commit -q --amend -m Amended")
    server.token = token
    work(ada)
    assert shell(tmp_path / "served/site.git", "git log --format=%s paperclip/ACME-1") == "Amended\nStart"
