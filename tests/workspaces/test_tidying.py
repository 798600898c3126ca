"""Freeing the disk of closed tasks, finishing what a crash left, and carrying worktrees over."""

import contextlib
import hashlib

import pytest

from goals.models import Project
from paperclip.workspaces import mirror
from paperclip.workspaces.preparing import prepare_workspace
from paperclip.workspaces.sources import Source
from paperclip.workspaces.tidying import tidy_clones
from tasks.queries.lineage import Lineage
from tests.adapters.repository import COMMIT, shell
from tests.workspaces.support import commit, work
from tests.world import ok

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("script", "is_kept"),
    [
        (commit("a"), False),
        ("mkdir -p $(printf 'build/%.0s' $(seq 600)) && chmod 0 build/build", False),
        ("echo two > app/notes", True),
        ("git config status.showUntrackedFiles no && touch new", True),
        (f"git checkout -q --detach && {commit('a')}", True),
        (f"git checkout -qb side && {commit('a')} && git checkout -q -", True),
        ("echo two > app/notes && git stash -q", True),
        (f"git init -q inner && (cd inner && {commit('a')}) && {commit('b')}", True),
    ],
    ids=[
        "committed",
        "ignored",
        "changed",
        "untracked",
        "on no branch",
        "on another branch",
        "stashed",
        "in a submodule",
    ],
)
def test_tidying_frees_the_disk_and_never_discards_work(world, ada, site, repository, clock, script, is_kept):
    task = site.task(ada)
    clone = work(ada, f"{commit('.gitignore', 'build')} && mkdir build && touch build/out && {script}")
    clock.advance(2 * 86400)
    tidy_clones()
    assert (clone / "build/out").exists()
    ok(world.board.move(task, "cancelled"))
    tidy_clones()
    assert (clone / "build/out").exists()
    clock.advance(2 * 86400)
    tidy_clones()
    assert (clone.exists(), (clone / "build").exists()) == (is_kept, False)
    assert "paperclip/ACME-1" in shell(repository, "git branch")


def test_commits_that_a_dead_worker_left_are_published_and_a_clone_in_use_is_left(world, ada, site, repository, clock):
    ok(world.board.move(site.task(ada), "cancelled"))
    clock.advance(2 * 86400)
    with contextlib.ExitStack() as held:
        clone = prepare_workspace(Source.of(Project.objects.get(id=site.id)), Lineage("ACME-1"), held)[0].directory
        shell(clone, commit("a"))
        tidy_clones()
        assert clone.exists()
    tidy_clones()
    assert (shell(repository, "git show paperclip/ACME-1:a"), clone.exists()) == ("x", False)


def test_joining_packs_keeps_what_a_clone_borrows(ada, site, repository, monkeypatch, settings):
    shell(repository, f"git checkout -qb gone && touch g && git add . && {COMMIT} Gone && git checkout -q main")
    site.task(ada)
    clone = work(ada, f"git branch kept origin/gone && {commit('a')}")
    shell(repository, "git branch -qD gone")
    work(ada, commit("b"))
    monkeypatch.setattr(mirror, "MAX_PACKS", 1)
    tidy_clones()
    assert len(list(settings.DATA_DIR.glob("mirrors/*/objects/pack/*.pack"))) == 1
    shell(clone, "git fsck --strict && git show kept:g")


@pytest.mark.parametrize("by", ["a run", "tidying"])
@pytest.mark.parametrize(
    "script",
    [
        "echo staged > app/notes && git add . && echo unstaged >> app/notes && touch untracked",
        f"git checkout -q --detach && touch a && git add a && {COMMIT} Detached",
        f"echo ours > app/notes && {COMMIT} Ours -a && ! git -c user.name=T -c user.email=t@t merge -q other",
        'git -c protocol.file.allow=always submodule add -q "$(git rev-parse --git-common-dir)" in && touch in/draft',
    ],
    ids=["changes", "detached", "in a merge", "submodule"],
)
def test_a_worktree_becomes_a_clone_with_all_its_work(ada, site, repository, settings, script, by):
    site.task(ada)
    tree = settings.DATA_DIR / "worktrees" / hashlib.sha256(bytes(repository / ".git")).hexdigest()[:12] / "ACME-1"
    shell(
        repository, f"git checkout -qb other && echo theirs > app/notes && {COMMIT} Theirs -a && git checkout -q main"
    )
    shell(repository, f"git worktree add -qb paperclip/ACME-1 {tree}")
    shell(tree, f"touch first && git add . && {COMMIT} First && {script}")
    look = "git log --format=%s; git status | grep -v 'up to date'; git diff; git diff --cached; git fsck --no-dangling"
    before = shell(tree, look)
    if by == "tidying":
        tidy_clones()
    else:
        work(ada)
    assert not (repository / ".git/worktrees").exists()
    shell(repository, "git gc -q --prune=now")
    assert shell(tree, look) == before
    assert work(ada, "git status") == tree
