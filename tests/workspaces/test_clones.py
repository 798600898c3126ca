"""A clone for each task, and its branch in the user's repository."""

import contextlib
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.models import Agent
from goals.models import Project
from paperclip.workspaces.preparing import prepare_workspace
from paperclip.workspaces.sources import Source
from tasks.queries.lineage import Lineage
from tests.adapters.repository import COMMIT, make_repository, shell
from tests.workspaces.support import commit, files_of, work
from tests.world import ok

pytestmark = pytest.mark.slow


def test_each_task_has_its_own_clone_and_its_commits_reach_the_repository(hire, site, repository):
    for cli in (hire("Ada"), hire("Bo")):
        branch = f"paperclip/{site.task(cli)['identifier']}"
        clone = work(cli, "echo mine >> app/notes && git commit -qam Mine")
        assert shell(clone, "git branch --show-current") == branch
        assert shell(repository, f"git show {branch}:app/notes") == "one\nmine"
        assert shell(repository, f"git log -1 --format=%an {branch}") == cli.agent.name


def test_whatever_an_agent_does_with_git_the_repository_only_gains_its_branch(ada, site, repository):
    shell(repository, "echo mine >> app/notes && git -c user.name=T -c user.email=t@t stash -q && touch unsaved")
    before, main = files_of(repository), shell(repository, "git rev-parse main")
    site.task(ada)
    harm = ["update-ref refs/heads/main HEAD", "stash pop", "worktree prune", "tag v9", "gc --prune=now -q"]
    harm += ["push -f origin HEAD:main", f"push -f {repository} HEAD:other", "config --add user.name X"]
    work(ada, "\n".join([commit("a"), *(f"git {words} || :" for words in harm), "touch .git/config.lock"]))
    assert files_of(repository) == before
    assert shell(repository, "git rev-parse main paperclip/ACME-1~").split() == [main, main]
    shell(repository, "git fsck --strict")


def test_the_server_runs_nothing_that_an_agent_or_the_repository_plants(ada, site, repository, tmp_path):
    mark = f"touch {tmp_path}/ran"
    for hook in ("pre-receive", "update", "post-receive", "reference-transaction", "post-checkout"):
        shell(repository / ".git", f"mkdir -p hooks; printf '#!/bin/sh\\n{mark}' > hooks/{hook}; chmod +x hooks/*")
    settings = ["filter.x.smudge", "filter.x.clean", "core.fsmonitor", "core.alternateRefsCommand", "diff.external"]
    site.task(ada)
    plant = "; ".join(f"git config {name} '{mark}'" for name in settings)
    work(ada, f"{commit('.gitattributes', '* filter=x')}; {plant}; touch app/notes")
    work(ada)
    assert shell(repository, "git log -1 --format=%s paperclip/ACME-1") == "Write .gitattributes"
    assert not (tmp_path / "ran").exists()


def test_a_repository_that_an_agent_can_write_is_reached_only_inside_the_sandbox(hire, ada, site, repository, tmp_path):
    plant = (
        f"git config core.alternateRefsCommand 'touch {tmp_path}/ran'; echo $PWD/.git/o > .git/objects/info/alternates"
    )
    work(
        hire("Bo", cwd=str(repository)),
        f"mkdir -p .git/o/objects .git/o/refs; {plant.replace('.git/o ', '.git/o/objects ')}",
    )
    site.task(ada)
    work(ada, commit("a"))
    assert shell(repository, "git show paperclip/ACME-1:a") == "x"
    assert not (tmp_path / "ran").exists()


def test_work_stays_with_the_task_when_it_changes_hands(world, hire, ada, site):
    task = site.task(ada)
    work(ada, "echo draft > draft")
    ok(world.board.assign(task, bo := hire("Bo")))
    assert (work(bo) / "draft").exists()


def test_a_deleted_clone_comes_back_with_its_commits_and_a_subtask_starts_from_them(world, hire, ada, site):
    task = site.task(ada)
    shutil.rmtree(work(ada, commit("plan")))
    assert (work(ada) / "plan").exists()
    world.task(bo := hire("Bo"), parentId=task["id"])
    assert (work(bo) / "plan").exists()


def test_a_subtask_has_the_commits_of_a_parent_whose_run_has_not_ended(world, site):
    source = Source.of(Project.objects.get(id=site.id))
    with contextlib.ExitStack() as held:
        shell(prepare_workspace(source, Lineage("ACME-1"), held)[0].directory, commit("plan"))
        assert (prepare_workspace(source, Lineage("ACME-2", ("ACME-1",)), held)[0].directory / "plan").exists()


def test_a_task_with_no_work_yet_follows_the_target_and_one_with_work_can_see_it(ada, site, repository):
    site.task(ada)
    work(ada)
    assert shell(repository, "git branch --list 'paperclip/*'") == ""
    shell(repository, f"touch second && git add . && {COMMIT} Second")
    assert (work(ada, commit("mine")) / "second").exists()
    shell(repository, f"touch third && git add . && {COMMIT} Third")
    assert not (work(ada, "git cat-file -e origin/main:third") / "third").exists()


def test_an_agent_may_rewrite_its_own_commits_but_not_what_a_person_pushed(ada, site, repository, tmp_path):
    site.task(ada)
    work(ada, commit("a"))
    work(ada, "git commit -q --amend -m Amended")
    assert shell(repository, "git log --format=%s paperclip/ACME-1") == "Amended\nStart"

    shell(tmp_path, f"git clone -q -b paperclip/ACME-1 {repository} theirs")
    shell(tmp_path / "theirs", f"touch b && git add . && {COMMIT} Theirs && git push -q")
    assert (work(ada) / "b").exists()

    work(ada, f"git reset -q --hard HEAD~ && {commit('c')}")
    assert shell(repository, "git ls-tree --name-only paperclip/ACME-1").split() == ["a", "app", "b", "c"]


def test_a_branch_that_the_user_has_checked_out_is_not_moved_under_them(world, hire, ada, site, repository):
    site.task(ada)
    work(ada, commit("a"))
    shell(repository, "git checkout -q paperclip/ACME-1")
    assert "could not be pushed" in ada.run(commit("b"))["log"]
    assert shell(repository, "git status --porcelain") == ""
    site.task(bo := hire("Bo"))
    assert not (work(bo) / "a").exists()
    shell(repository, "git checkout -q main")
    work(ada)
    assert shell(repository, "git show paperclip/ACME-1:b") == "x"


def test_a_run_for_offered_tasks_starts_in_none_of_their_clones(world, ada, site, repository):
    shell(repository, f"echo Use tabs. > CLAUDE.md && ln -s CLAUDE.md AGENTS.md && git add . && {COMMIT} Rules")
    for _ in range(7):
        site.task(offeredToAgentIds=[str(ada.id), str(world.backend.id)])
    cwd, data = work(ada), ada.starts[0].data
    directories = {task["directory"] for task in data["now"]}
    assert (len(directories), len(data["later"])) == (5, 2)
    assert str(cwd) not in directories
    assert "Use tabs." in ada.starts[0].prompt


def test_five_workers_that_prepare_one_task_at_once_all_get_it(site):
    site.set(setupCommand="echo once >> ready")
    source = Source.of(Project.objects.get(id=site.id))
    with ThreadPoolExecutor(5) as pool, contextlib.ExitStack() as held:
        (directory,) = set(
            pool.map(lambda _: prepare_workspace(source, Lineage("ACME-1"), held)[0].directory, range(5))
        )
    assert (directory / "ready").read_text() == "once\n"


def test_a_project_can_be_a_folder_of_a_repository_or_a_plain_folder(ada, site, repository):
    site.task(ada)
    (untracked := repository / "drafts").mkdir()
    site.set(cwd=str(untracked))
    assert work(ada, "touch new") == untracked
    site.set(cwd=str(repository / "app"))
    assert work(ada, "test -e notes").name == "app"


@pytest.mark.parametrize("ref", ["next", "v1", "origin/next", "COMMIT"])
def test_a_task_starts_from_any_name_of_a_commit(ada, site, repository, ref):
    shell(repository, f"git checkout -qb next && touch new && git add . && {COMMIT} New && git tag v1")
    new = shell(
        repository, "git update-ref refs/remotes/origin/next HEAD && git rev-parse HEAD && git checkout -q main"
    )
    site.set(repoRef=ref.replace("COMMIT", new))
    site.task(ada)
    assert (work(ada) / "new").exists()


def test_a_task_that_moves_to_another_repository_leaves_its_old_clone_alone(ada, site, tmp_path):
    site.task(ada)
    old = work(ada, "touch draft")
    site.set(cwd=str(make_repository(tmp_path / "other")))
    assert not (work(ada) / "draft").exists()
    assert (old / "draft").exists()


def test_a_process_agent_gets_the_workspace_when_it_asks(hire, site, repository):
    task = site.task(script := hire("Script", "process", useWorkspace=True))
    work(script, commit("a", "") + ' && echo "$PAPERCLIP_WORKSPACE_TASK_ID" > a && git commit -qam Id')
    assert shell(repository, "git show paperclip/ACME-1:a") == task["id"]


@pytest.mark.parametrize(
    ("workspace", "code", "words"),
    [
        ({"cwd": "/no/such/place"}, "workspace_unavailable", "does not exist"),
        ({"repoRef": "gone"}, "workspace_unavailable", "no commit “gone”"),
        ({"setupCommand": "echo lacks-a-compiler; exit 3"}, "setup_failed", "code 3.\n\n    lacks-a-compiler"),
    ],
)
def test_a_workspace_that_cannot_be_made_goes_to_the_board_and_counts_against_nobody(
    world, ada, site, repository, workspace, code, words
):
    site.set(**workspace)
    path = f"/issues/{site.task(ada)['id']}"
    run, task = ada.run(), ok(world.board.get(path))
    assert (run["status"], run["errorCode"], ada.starts) == ("interrupted", code, [])
    assert (task["status"], task["waitingOn"]["type"]) == ("blocked", "board")
    assert words in run["error"]
    assert words in ok(world.board.get(f"{path}/comments"))[0]["body"]
    assert Agent.objects.get(id=ada.id).idle_runs == 0

    site.set(cwd=str(repository), repoRef="", setupCommand="")
    ok(world.board.post(f"{path}/comments", body="Mended."))
    assert (work(ada) / "app/notes").exists()
