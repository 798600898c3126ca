"""The list of projects, a project's page, and the form for its repository."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from goals.models import Project
from paperclip.adapters.workers import SERVED_KEY
from paperclip.lib.jobs import broker
from paperclip.secrets.keyring import Keyring
from tests.adapters.repository import make_repository
from tests.pages.support import Member
from tests.world import ok

pytestmark = pytest.mark.slow

LIST, CONNECT, NEW_TASK = "/ACME/projects", "/ACME/projects/connect", "/ACME/issues/new"
URL, TOKEN = "https://git.example/site.git", "token-0123456789"


def add_project(world, name="Site", **body):
    return Project.objects.get(id=ok(world.board.post("{C}/projects", name=name, **body))["id"])


def form_of(project):
    return f"{project.get_absolute_url()}/repository"


def test_the_list_counts_tasks_and_keeps_archived_projects_apart(world, board):
    assert "No projects yet" in board.get(LIST).text
    site = add_project(world)
    add_project(world, "Old shop", archivedAt="2026-01-01T00:00:00Z")
    tasks = [world.task(world.backend, projectId=str(site.id)) for _ in range(3)]
    world.finish(world.backend, tasks[0])
    ok(world.board.move(tasks[1], "cancelled"))
    ok(world.board.patch(f"/projects/{site.id}", workspace={"repoUrl": URL}))
    page = board.get(LIST).text
    assert ["1 of 2 done" in page, URL in page, "Old shop" in page] == [True, True, False]
    assert "Old shop" in board.get(f"{LIST}?archived=1").text
    assert site.get_absolute_url() in board.get("/ACME/search?q=site").text


def test_more_projects_cost_no_more_queries(world, board):
    counts = []
    for name in ("One", "Two", "Three"):
        world.task(world.backend, projectId=str(add_project(world, name, leadAgentId=str(world.cto.id)).id))
        with CaptureQueriesContext(connection) as queries:
            board.get(LIST)
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_only_an_admin_sees_the_private_settings(world, board):
    site = add_project(world, workspace={"repoUrl": URL, "repoToken": TOKEN, "setupCommand": "make deps"})
    page, seen_by_member = (one.get(site.get_absolute_url()).text for one in (board, Member(world.person("member"))))
    assert ["make deps" in page, "make deps" in seen_by_member, URL in seen_by_member] == [True, False, True]
    assert TOKEN not in page + board.get(form_of(site)).text


def test_a_failed_trial_keeps_the_form_and_can_be_overruled(world, board, worker, tmp_path):
    typed = {"workspace_path": str(tmp_path / "site"), "setup_command": "make deps", "env": f"KEY={TOKEN}"}
    reply = board.submit(CONNECT, typed)
    assert (reply.status_code, Project.objects.count()) == (422, 0)
    assert "does not exist" in reply.text
    assert "Save anyway" in reply.text
    assert typed.items() <= board.form(reply).items()
    assert len(worker) == 1
    assert TOKEN not in worker[0]

    board.post(CONNECT, board.form(reply) | {"anyway": "1"})
    site = Project.objects.get()
    assert (site.name, site.setup_command, Keyring(site).values("env")) == ("site", "make deps", {"KEY": TOKEN})


def test_a_repository_that_works_is_saved_and_can_be_tested_again(world, board, worker, tmp_path):
    site = add_project(world)
    board.submit(form_of(site), {"workspace_path": str(make_repository(tmp_path / "site")), "workspace_ref": "main"})
    assert Project.objects.get().workspace_ref == "main"
    assert "The repository works" in board.submit(site.get_absolute_url(), do="test_repository").text


def test_without_a_worker_the_form_says_so(board):
    broker().delete(SERVED_KEY.format(""))
    reply = board.submit(CONNECT, {"workspace_path": "/srv/site"})
    assert "No worker is ready" in reply.text
    assert "Save anyway" in reply.text
    assert not Project.objects.exists()


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"repo_url": ""}, "repo_url"),
        ({"repo_url": "https://other.example/site.git"}, "repo_token"),
        ({"workspace_ref": "-x"}, "workspace_ref"),
        ({"env": "KEY=${secret:none}"}, "env"),
        ({"place": "local", "workspace_path": "site"}, "workspace_path"),
        ({"place": "local", "workspace_path": "/srv/site", "copy_files": "../x"}, "copy_files"),
    ],
)
def test_a_bad_setting_is_marked_and_cannot_be_saved_anyway(world, board, typed, field):
    site = add_project(world, workspace={"repoUrl": URL, "repoToken": TOKEN})
    assert list(board.submit(form_of(site), typed | {"anyway": "1"}).context["form"].errors) == [field]


def test_an_edit_keeps_hidden_values_and_another_place_drops_the_old_one(world, board):
    site = add_project(world, workspace={"repoUrl": URL, "repoToken": TOKEN, "env": {"KEY": TOKEN}})
    board.submit(form_of(site), {"workspace_ref": "next", "anyway": "1"})
    assert Project.objects.get().private_values == site.private_values
    board.submit(form_of(site), {"place": "local", "workspace_path": "/srv/site", "anyway": "1"})
    local = Project.objects.get()
    assert (local.repository, local.workspace_ref, list(local.private_values)) == ("/srv/site", "next", ["env"])
    board.submit(form_of(site), {"place": "none"})
    assert not Project.objects.get().has_workspace


def test_a_new_task_starts_in_the_only_repository_while_that_is_obvious(world, board):
    site, plans = add_project(world, workspace={"repoUrl": URL}), add_project(world, "Plans")
    assert board.form(NEW_TASK)["project_id"] == str(site.id)
    world.task(world.backend)
    assert board.form(NEW_TASK)["project_id"] == ""
    assert board.form(f"{NEW_TASK}?project={plans.id}")["project_id"] == str(plans.id)
