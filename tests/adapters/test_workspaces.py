import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from goals.models import Project
from paperclip.adapters.jobs import tidy
from paperclip.workspaces.worktrees import task_workspace
from tests.adapters.repository import COMMIT, make_repository, shell
from tests.adapters.standin import succeeds
from tests.admin.support import Admin
from tests.world import ok, refused


@pytest.fixture
def repository(tmp_path):
    return make_repository(tmp_path / "repository")


@pytest.fixture
def project(world, repository):
    return ok(world.board.post("{C}/projects", name="Site", workspace={"cwd": str(repository)}))


def move_workspace(world, project, **workspace):
    ok(world.board.patch(f"/projects/{project['id']}", workspace=workspace))


def directory_of_run(cli, script=""):
    run = cli.run(f"{script}\n{succeeds()}")
    assert run["status"] == "succeeded", run["error"]
    return Path(cli.starts[0].cwd)


def test_each_task_has_its_own_worktree_and_branch(world, hire, project, repository):
    for cli in (hire("Ada"), hire("Bo")):
        task = world.task(cli, projectId=project["id"])
        tree = directory_of_run(cli, "echo mine >> app/notes")
        assert shell(tree, "git branch --show-current") == f"paperclip/{task['identifier']}"
        assert (tree / "app/notes").read_text() == "one\nmine\n"
    assert shell(repository, "git status --porcelain --branch") == "## main"


def test_work_stays_with_the_task_when_it_changes_hands(world, hire, ada, project):
    task = world.task(ada, projectId=project["id"])
    directory_of_run(ada, "echo draft > draft")
    ok(world.board.assign(task, bo := hire("Bo")))
    assert (directory_of_run(bo) / "draft").exists()


def test_a_deleted_worktree_comes_back_with_its_commits_and_a_subtask_starts_from_them(world, hire, ada, project):
    task = world.task(ada, projectId=project["id"])
    shutil.rmtree(directory_of_run(ada, f"touch plan && git add plan && {COMMIT} Plan"))
    assert (directory_of_run(ada) / "plan").exists()
    world.task(bo := hire("Bo"), parentId=task["id"])
    assert (directory_of_run(bo) / "plan").exists()


def test_a_run_for_offered_tasks_starts_in_none_of_their_worktrees(world, ada, project):
    for _ in range(7):
        world.task(projectId=project["id"], offeredToAgentIds=[str(ada.id), str(world.backend.id)])
    cwd, data = directory_of_run(ada), ada.starts[0].data
    directories = {task["directory"] for task in data["now"]}
    assert (len(directories), len(data["later"])) == (5, 2)
    assert str(cwd) not in directories
    assert directories <= set(ada.starts[0].arguments)


def test_five_workers_that_prepare_one_task_at_once_all_get_it(project):
    row = Project.objects.get(id=project["id"])
    with ThreadPoolExecutor(5) as pool:
        (place,) = set(pool.map(lambda _: task_workspace(row, "ACME-1", None), range(5)))
    assert (place.directory / "app/notes").exists()


def test_a_project_can_be_a_folder_of_a_repository_or_a_plain_folder(world, ada, project, repository):
    world.task(ada, projectId=project["id"])
    (untracked := repository / "drafts").mkdir()
    move_workspace(world, project, cwd=str(untracked))
    assert directory_of_run(ada) == untracked
    move_workspace(world, project, cwd=str(repository / "app"))
    assert directory_of_run(ada).parts[-2:] == ("ACME-1", "app")


def test_a_task_that_moves_to_another_repository_leaves_its_old_worktree_alone(world, ada, project, tmp_path):
    world.task(ada, projectId=project["id"])
    old = directory_of_run(ada, "touch draft")
    move_workspace(world, project, cwd=str(make_repository(tmp_path / "other")))
    assert not (directory_of_run(ada) / "draft").exists()
    assert (old / "draft").exists()


def test_the_server_runs_no_hook_of_the_repository(world, ada, project, repository):
    shell(repository / ".git", f"mkdir -p hooks; echo 'touch {repository}/ran' > hooks/post-checkout; chmod +x hooks/*")
    world.task(ada, projectId=project["id"])
    directory_of_run(ada)
    assert not (repository / "ran").exists()


@pytest.mark.parametrize(
    ("workspace", "words"),
    [({"cwd": "/no/such/place"}, "does not exist"), ({"repoRef": "gone"}, "no commit “gone”")],
)
def test_a_workspace_that_cannot_be_made_fails_the_run_with_the_cause(world, ada, project, workspace, words):
    move_workspace(world, project, **workspace)
    world.task(ada, projectId=project["id"])
    run = ada.run()
    assert run["errorCode"] == "workspace_unavailable"
    assert words in run["error"]


@pytest.mark.parametrize(
    ("work", "status", "is_kept"),
    [
        ("true", "todo", True),
        (f"touch a && git add a && {COMMIT} A", "cancelled", False),
        ("echo two > app/notes", "cancelled", True),
        ("git config status.showUntrackedFiles no && touch new", "cancelled", True),
        (f"echo out > .gitignore && git add . && {COMMIT} Ignore && touch out", "cancelled", True),
        (f"git checkout -q --detach && touch a && git add a && {COMMIT} A", "cancelled", True),
    ],
    ids=["open", "committed", "changed", "untracked", "ignored", "on no branch"],
)
def test_tidying_never_removes_uncommitted_work(world, ada, project, repository, clock, work, status, is_kept):
    task = world.task(ada, projectId=project["id"])
    tree = directory_of_run(ada, work)
    ok(world.board.move(task, status))
    clock.advance(2 * 86400)
    tidy()
    assert tree.exists() == is_kept
    assert "paperclip/ACME-1" in shell(repository, "git branch")


def test_the_admin_sets_a_workspace(world, project):
    Admin(world.user).open("/admin/goals/project/", project).save(workspace_path="~/site", workspace_ref="next")
    assert ok(world.board.get(f"/projects/{project['id']}"))["workspace"]["repoRef"] == "next"


def test_only_the_board_sets_a_workspace(world, project):
    ceo, path = world.run(world.ceo), f"/projects/{project['id']}"
    assert refused(ceo.patch(path, workspace={"cwd": "/etc"})) == (403, "board_only")
    assert refused(ceo.post("{C}/projects", name="Mine", workspace={"cwd": "/etc"})) == (403, "board_only")
    assert refused(world.board.patch(path, workspace={"cwd": "relative"})) == (400, "validation_error")
