"""What a new clone has: copied files, set-up, variables, submodules and large files."""

import contextlib
import shutil

import pytest

from goals.models import Project
from paperclip.workspaces import lfs
from paperclip.workspaces.preparing import prepare_workspace
from paperclip.workspaces.progress import WorkspaceError
from paperclip.workspaces.setup import SHOWN_OUTPUT
from paperclip.workspaces.sources import Source
from tasks.queries.lineage import Lineage
from tests.adapters.repository import COMMIT, make_repository, shell
from tests.adapters.standin import succeeds
from tests.skipping import skip_outside_ci
from tests.workspaces.support import commit, work
from tests.world import ok

pytestmark = pytest.mark.slow

ADD_SUBMODULE = "git -c protocol.file.allow=always submodule add -q"


def prepared(site):
    with contextlib.ExitStack() as held:
        return prepare_workspace(Source.of(Project.objects.get(id=site.id)), Lineage("ACME-1"), held)[0].directory


def test_ignored_files_are_copied_and_never_committed(ada, site, repository):
    shell(
        repository, "echo KEY=1 > .env && mkdir -p conf/deep && echo a > 'conf/deep/a [1].pem' && echo new > app/notes"
    )
    site.set(copyFiles=[".env", "conf", "app/notes", "missing.*"])
    site.task(ada)
    clone = work(ada, commit("a"))
    assert [(clone / name).read_text() for name in (".env", "conf/deep/a [1].pem", "app/notes")] == [
        "KEY=1\n",
        "a\n",
        "one\n",
    ]
    assert shell(repository, "git diff --name-only main paperclip/ACME-1") == "a"


def test_a_copied_file_does_not_follow_a_link_that_an_agent_committed(world, hire, ada, site, repository, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    parent = site.task(ada)
    work(ada, f"ln -s {outside} conf && git add . && git commit -qm Link")
    shell(repository, "mkdir conf && touch conf/key")
    site.set(copyFiles=["conf/key"])
    world.task(bo := hire("Bo"), parentId=parent["id"])
    work(bo)
    assert list(outside.iterdir()) == []


def test_set_up_runs_once_and_the_agent_finds_what_it_installed_in_a_cache(world, ada, site):
    secret = "a-secret-of-the-project"
    ok(world.board.post("{C}/secrets", name="registry", value=secret))
    script = 'echo "$MODE $TOKEN"\r\necho once >> ready\nmkdir -p ~/.cargo && echo crate > ~/.cargo/installed'
    site.set(setupCommand=script, env={"MODE": "test", "TOKEN": "${secret:registry}"})
    site.task(ada)
    log = ada.run(f'echo "agent $MODE $TOKEN $(cat $CARGO_HOME/installed)"\n{succeeds()}')["log"]
    assert "\ntest ***REDACTED***\n" in log
    assert "agent test ***REDACTED*** crate" in log
    assert (work(ada) / "ready").read_text() == "once\n"
    site.set(setupCommand="echo again >> ready")
    assert (work(ada) / "ready").read_text() == "once\nagain\n"


def test_only_what_set_up_leaves_is_ignored(world, site, repository):
    shell(repository, "mkdir conf && touch conf/key")
    ok(world.board.post("{C}/secrets", name="key", value="a-secret-with-a-long-tail"))
    fails = f"touch early; printf '%s%{SHOWN_OUTPUT - len('long-tail')}s' $KEY x; false"
    site.set(copyFiles=["conf/key"], setupCommand=fails, env={"KEY": "${secret:key}"})
    with pytest.raises(WorkspaceError, match="set-up command failed") as failure:
        prepared(site)
    assert "long-tail" not in failure.value.message
    site.set(setupCommand="mkdir empty && touch late")
    shell(prepared(site), "touch conf/work empty/work work")
    site.set(setupCommand="touch again")
    assert shell(prepared(site), "git ls-files -o --exclude-standard").split() == ["conf/work", "empty/work", "work"]


def test_a_copied_file_stays_ignored_in_a_clone_that_was_repaired(site, repository):
    shell(repository, "echo KEY=1 > key")
    site.set(copyFiles=["key"])
    shutil.rmtree(prepared(site) / ".git")
    assert shell(prepared(site), "git status --porcelain && cat key") == "KEY=1"


@pytest.mark.parametrize("is_checked_out", [True, False])
def test_submodules_are_filled_in(ada, site, repository, tmp_path, is_checked_out):
    inner, library = make_repository(tmp_path / "inner"), make_repository(tmp_path / "library")
    shell(library, f"{ADD_SUBMODULE} ../inner && {COMMIT} Inner")
    shell(repository, f"{ADD_SUBMODULE} ../library vendor/library && {COMMIT} Library")
    if is_checked_out:
        shell(repository, "git -c protocol.file.allow=always submodule update -q --init --recursive")
        shutil.rmtree(inner)
        shutil.rmtree(library)
    else:
        shell(repository, "git submodule deinit -q --all && rm -rf .git/modules")
    site.task(ada)
    work(
        ada, 'test -z "$(git status --porcelain)"; git -C vendor/library/inner log; cat vendor/library/inner/app/notes'
    )


def test_a_submodule_that_an_agent_names_is_not_fetched(world, hire, ada, site, tmp_path):
    private = shell(make_repository(tmp_path / "private"), "git rev-parse HEAD")
    parent = site.task(ada)
    declare = (
        f"git config -f .gitmodules submodule.x.path x; git config -f .gitmodules submodule.x.url {tmp_path}/private"
    )
    work(
        ada,
        f"{declare}; git add -f .gitmodules; git update-index --add --cacheinfo 160000,{private},x; git commit -qm Sub",
    )
    world.task(bo := hire("Bo"), parentId=parent["id"])
    assert list((work(bo, "test -e .gitmodules") / "x").iterdir()) == []


def test_large_files_arrive_and_an_agents_are_published(ada, site, repository, settings):
    if not lfs.is_installed():
        skip_outside_ci("git-lfs is not installed")
    shell(
        repository, f"git lfs install --local && git lfs track '*.bin' && echo old > a.bin && git add . && {COMMIT} Big"
    )
    site.task(ada)
    clone = work(ada, f'test "$(cat a.bin)" = old; test -z "$(git status --porcelain)"; {commit("b.bin", "new")}')
    assert all(path.stat().st_nlink == 1 for path in clone.glob(".git/lfs/objects/*/*/*"))
    assert shell(repository, "git show paperclip/ACME-1:b.bin").startswith("version ")
    assert shell(repository, "git checkout -q paperclip/ACME-1 && cat b.bin") == "new"


def test_work_in_a_folder_that_set_up_made_is_committed(ada, site, repository):
    site.set(setupCommand="mkdir made vendor && touch 'made/[a]' && cd vendor && touch $(seq 300)")
    site.task(ada)
    work(ada, f"touch vendor/more && {commit('made/mine')}")
    assert shell(repository, "git diff --name-only main paperclip/ACME-1") == "made/mine"
