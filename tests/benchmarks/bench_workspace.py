"""How long a task's workspace takes, beside `git worktree add`, in a repository of 20,000 files and 50,000 commits."""

import contextlib
import statistics
import subprocess
import time

from goals.models import Project
from paperclip.workspaces.preparing import prepare_workspace
from paperclip.workspaces.sources import Source
from tasks.queries.lineage import Lineage
from tests.adapters.repository import shell

FILES, COMMITS, ROUNDS, MOST_TIMES_A_WORKTREE = 20_000, 50_000, 7, 1.2


def history():
    for number in range(COMMITS):
        yield f"commit refs/heads/main\ncommitter T <t@example.invalid> {1_500_000_000 + number} +0000\ndata 1\nc\n"
        for file in range(FILES) if number == 0 else [number * 7919 % FILES]:
            text = f"def function_{file}():\n    return {number}\n" * 40
            yield f"M 644 inline part{file % 40}/module{file % 800}/file{file}.py\ndata {len(text)}\n{text}\n"


def make_large_repository(directory):
    shell(directory.parent, f"git init -qb main {directory}")
    subprocess.run(["git", "fast-import", "--quiet"], cwd=directory, input="".join(history()).encode(), check=True)
    shell(directory, "git repack -adq && git checkout -q main")


def seconds(work):
    subprocess.run(["sync"], check=True)
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def test_a_workspace_is_ready_about_as_soon_as_a_worktree(world, settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    make_large_repository(repository := tmp_path / "repository")
    source = Source.of(Project.objects.create(company=world.company, name="Large", workspace_path=str(repository)))

    def prepare(number):
        with contextlib.ExitStack() as held:
            prepare_workspace(source, Lineage(f"ACME-{number}"), held)

    first, ours, worktrees = seconds(lambda: prepare(0)), [], []
    for number in range(1, ROUNDS + 1):
        worktrees.append(seconds(lambda n=number: shell(repository, f"git worktree add -qb b{n} {tmp_path}/tree{n}")))
        ours.append(seconds(lambda n=number: prepare(n)))
    clone, worktree = statistics.median(ours), statistics.median(worktrees)
    print(f"\nworkspace {clone:.2f} s, git worktree add {worktree:.2f} s, ratio {clone / worktree:.2f}")
    print(f"the first, which makes the mirror, {first:.2f} s; an existing one {seconds(lambda: prepare(1)):.2f} s")
    assert clone <= MOST_TIMES_A_WORKTREE * worktree
