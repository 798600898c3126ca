"""A project's workspace settings, through the API."""

import subprocess

import pytest

from agents.models import Activity, Wake, WakeSource
from agents.services.credentials import create_board_token
from goals.models import Project
from paperclip.company.services.workspace_settings import ref_problem
from paperclip.heartbeats.admission import admit
from paperclip.maintenance.encryption_check import try_sealed_values
from paperclip.secrets.keyring import Keyring
from paperclip.secrets.masking import REDACTED
from tests.world import Api, ok, refused

URL, TOKEN, PASSWORD = "https://git.example/acme/site.git", "token-0123456789", "password-0123456789"
PATH = "/projects/site"


@pytest.fixture
def site(world):
    workspace = {"repoUrl": URL, "repoToken": TOKEN, "setupCommand": "npm ci", "env": {"DB": PASSWORD}}
    return ok(world.board.post("{C}/projects", name="Site", workspace=workspace))


def change(world, **workspace):
    return world.board.patch(PATH, workspace=workspace)


def stored(key):
    return Keyring(Project.objects.get()).values(key)


def test_private_values_are_sealed_and_survive_a_round_trip(world, site):
    shown = site["workspace"]
    assert (shown["repoToken"], shown["env"]) == (REDACTED, {"DB": {"type": "plain", "value": REDACTED}})
    assert ok(change(world, **shown))["workspace"] == shown
    assert ok(change(world, repoRef="next"))["workspace"] == shown | {"repoRef": "next"}
    assert (stored("repository"), stored("env")) == ({"token": TOKEN}, {"DB": PASSWORD})
    assert "0123456789" not in str(Project.objects.get().private_values)
    assert Activity.objects.filter(action="project.updated").count() == 1


def test_null_removes_a_setting(world, site):
    shown = ok(change(world, env=None, setupCommand=None, repoToken=None, copyFiles=None))["workspace"]
    assert {key: shown[key] for key in site["workspace"] if shown[key] != site["workspace"][key]} == {
        "env": {},
        "setupCommand": None,
        "repoToken": None,
    }
    assert Project.objects.get().private_values == {}


def test_the_history_names_private_settings_without_values(world, site):
    ok(change(world, setupCommand="make deps", env={"DB": "another-password"}, repoRef="next"))
    assert Activity.objects.get(action="project.updated").details["changes"] == {
        "setupCommand": {},
        "privateValues": {},
        "workspaceRef": {"from": "", "to": "next"},
    }


def test_others_see_and_send_back_only_where_the_code_is(world, site):
    task = world.task(world.ceo, projectId=site["id"])
    public = {"cwd": None, "repoUrl": URL, "repoRef": None}
    for caller in (world.run(world.ceo), Api(create_board_token(world.person("member"))[1])):
        assert ok(caller.get(PATH))["workspace"] == public
        assert ok(caller.get(f"/companies/{world.company.id}/projects"))[0]["workspace"] == public
        assert ok(caller.get(f"/issues/{task['id']}"))["project"]["workspace"] == public
        assert ok(caller.patch(PATH, workspace=public))["workspace"] == public
        for workspace in ({"setupCommand": "npm ci"}, {"env": {"DB": PASSWORD}}, {"repoUrl": None}):
            assert refused(caller.patch(PATH, workspace=workspace))[0] == 403


def test_a_token_does_not_follow_the_url_to_another_host(world, site):
    ok(change(world, repoUrl="https://git.example/acme/moved.git"))
    for url in ("https://other.example/a", "http://git.example/a", "https://git.example:8/a", "git@git.example:a"):
        for same in ({}, {"repoToken": REDACTED}):
            assert "another host" in change(world, repoUrl=url, **same).json()["error"]
    ok(change(world, repoUrl="https://other.example/a", repoToken="ada:the-new-token"))
    assert stored("repository") == {"token": "ada:the-new-token"}
    assert Keyring(Project.objects.get()).mask("").apply("the-new-token") == REDACTED
    ok(change(world, repoUrl=None, cwd="/srv/site"))
    assert stored("repository") == {}


def test_the_usual_urls_are_accepted(world, site):
    for url in ("http://[::1]:3000/a", "ssh://git@host:22/a.git", "git://host/a", "file:///srv/a", "git@host:a/b.git"):
        assert ok(change(world, repoUrl=url, repoToken=None))["workspace"]["repoUrl"] == url


def test_bad_settings_are_refused_with_the_cause(world, site):
    local = {"repoUrl": None, "cwd": "/srv/site"}
    urls = ("-u", "ext::sh -c x", "ftp://host/a", "ssh://-oX/a", "git@host:-x", "host/a", "https://", "git://h/a\nb")
    with_token = ("https://a:hunter2@host/a", "https://hunter2@host/a", "ssh://a:hunter2@h/a", "http://h/a?t=hunter2")
    for workspace, words in [
        ({"cwd": "/srv/site"}, "not both"),
        ({"repoUrl": "/srv/site"}, "local directory"),
        *(({"repoUrl": url}, "workspace.repoUrl: Give a URL") for url in urls),
        *(({"repoUrl": url}, "token field") for url in with_token),
        ({"repoRef": "--force"}, "name of a branch"),
        ({"copyFiles": [".env"]}, "there must be one"),
        *((local | {"copyFiles": [path]}, "not a path inside") for path in ("/etc/x", "~/x", "a/../../x", ".")),
        (local | {"copyFiles": ["sub/.git/config"]}, "belongs to git"),
        (local | {"repoToken": TOKEN}, "only for a repository URL"),
        ({"repoToken": "two\nlines"}, "one line"),
        ({"repoToken": "${secret:none}"}, "no such secret"),
        ({"env": {"NEW": REDACTED}}, "workspace.env: NEW has no stored value"),
        ({"env": {"1": "x"}}, "name of a variable"),
    ]:
        reply = change(world, **workspace)
        assert refused(reply) == (400, "validation_error"), workspace
        assert words in reply.json()["error"], workspace
        assert b"hunter2" not in reply.content
    assert ok(world.board.get(PATH))["workspace"] == site["workspace"]


def test_branch_names_are_judged_as_git_judges_them():
    names = "main a/b v1.2 é a@b a..b a//b /a a/ a. .a a/.b a.lock a.lock/b @ a@{1} a~1 a^ a:b a? a* a[ a\\b"
    for name in (*names.split(), "a b"):
        git = subprocess.run(["git", "check-ref-format", "--allow-onelevel", name], check=False)
        assert bool(ref_problem(name)) == bool(git.returncode), name


def test_a_branch_that_an_earlier_release_accepted_can_stay(world, site):
    Project.objects.update(workspace_ref="main~1")
    ok(change(world, repoRef="main~1", setupCommand="make"))


def test_a_secret_that_a_project_uses_cannot_be_deleted(world, site):
    secret = ok(world.board.post("{C}/secrets", name="Git", value="secret-0123456789"))
    ok(change(world, repoToken="${secret:git}"))
    assert stored("repository") == {"token": "secret-0123456789"}
    assert "the project Site" in world.board.delete(f"/secrets/{secret['id']}").json()["error"]
    ok(change(world, repoToken=None))
    ok(world.board.delete(f"/secrets/{secret['id']}"))


def test_the_key_check_covers_a_projects_values(site, settings):
    assert list(try_sealed_values()) == [True, True]
    settings.ENCRYPTION_KEY = "another key"
    assert list(try_sealed_values()) == [False, False]


def test_a_launched_agents_writes_mask_the_projects_variables(world, site):
    worker = world.hire("Ada", adapter_type="process", adapter_config={"command": "true"})
    task = world.task(worker, projectId=site["id"])
    Wake.objects.create(agent=worker, source=WakeSource.ON_DEMAND, reason="manual", is_manual=True)
    token = admit(worker.id).token
    assert ok(Api(token).post(f"/issues/{task['id']}/comments", body=f"Use {PASSWORD}"))["body"] == f"Use {REDACTED}"


def test_a_project_with_no_repository_cannot_be_tested(world):
    ok(world.board.post("{C}/projects", name="Site"))
    assert refused(world.board.post(f"{PATH}/test")) == (422, "no_repository")
