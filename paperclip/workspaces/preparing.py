"""Gets a task's workspace ready for a run."""

import contextlib
import uuid
from pathlib import Path

from django.conf import settings

from paperclip.sandbox.access import Access
from paperclip.sandbox.scratch import remove_tree
from paperclip.stack import locks
from paperclip.workspaces.carry_over import carry_over, old_worktree
from paperclip.workspaces.checkouts import check_out
from paperclip.workspaces.clones import Clone, Record
from paperclip.workspaces.collecting import collect, newest_known
from paperclip.workspaces.copied_files import copy_files
from paperclip.workspaces.directories import Workspace, existing
from paperclip.workspaces.git import GitError, text_of
from paperclip.workspaces.mirror import COMMIT_ID, MergeConflict, Mirror, Target
from paperclip.workspaces.progress import WorkspaceError, note, wait_for_lock
from paperclip.workspaces.repairing import mend
from paperclip.workspaces.setup import cache_home, cache_variables, run_setup
from paperclip.workspaces.sources import Source, fetch_target
from tasks.queries.lineage import Lineage

REMEMBERED_RUNS = 20
# It merges each argument into the task's branch, and prints those that git refuses. Then it prints the branch's commit.
BRING_IN = """
git fetch --quiet --prune --recurse-submodules=no origin >&2 || :
for commit; do
    git merge-base --is-ancestor "$commit" "refs/heads/$branch" && continue
    if [ "$(git symbolic-ref --quiet HEAD)" != "refs/heads/$branch" ] || [ -e .git/MERGE_HEAD ]; then
        echo "$commit"
    elif ! git merge --quiet --no-edit --no-autostash --no-overwrite-ignore --ff "$commit" >&2; then
        [ ! -e .git/MERGE_HEAD ] || git merge --abort >&2
        echo "$commit"
    fi
done
git rev-parse --verify --quiet "refs/heads/$branch" || echo none
"""
# A folder that is empty, or has only ignored files, is left out, because an agent may yet put its work there.
UNTRACKED = "git -c core.quotePath=false ls-files --others --directory --no-empty-directory --exclude-standard"
NOTE_UNTRACKED = f"{UNTRACKED} > .git/before-setup"
# What set-up leaves behind is not the agent's work, so it must be neither committed nor held against the agent.
# A small folder is ignored file by file, because an agent may add its work there. A large one holds what was installed.
LARGE_FOLDER = 200
IGNORE_NEW_FILES = rf"""
mkdir -p .git/info
{UNTRACKED} | grep -avxFf .git/before-setup | while IFS= read -r name; do
    files=$(git -c core.quotePath=false ls-files --others --exclude-standard -- ":(literal)$name" |
        head -{LARGE_FOLDER})
    [ "$(printf '%s\n' "$files" | wc -l)" -lt {LARGE_FOLDER} ] || files=$name
    printf '%s\n' "$files"
done | sed 's/[][*?]/\\&/g; s,^,/,' >> .git/info/exclude
"""


def latest_commit(clone: Clone) -> str:
    """Return the newest work on a task, or "". Its run may still be going on, so its clone is collected first."""
    if clone.load().exists and not clone.record.is_collected:
        with clone.lock(), contextlib.suppress(WorkspaceError):
            collect(clone)
    return newest_known(clone)


def starting_commit(clone: Clone, lineage: Lineage, target: Target) -> str:
    """Return where the task's branch would start now. A blocker that conflicts is left for `bring_in` to report."""
    parents = (latest_commit(Clone(clone.repository, parent)) for parent in lineage.parents)
    start = next(filter(None, parents), target.commit)
    for identifier, commit in blockers_in(clone.mirror, lineage).items():
        with contextlib.suppress(MergeConflict, GitError):
            start = clone.mirror.merge(start, commit, f"Merge {identifier}")
    return start


def blockers_in(mirror: Mirror, lineage: Lineage) -> dict[str, str]:
    """A blocker in another repository has no commit in this one."""
    return {identifier: commit for identifier, commit in lineage.blockers if mirror.commit(commit)}


def prepare_workspace(
    source: Source, lineage: Lineage, held: contextlib.ExitStack, run_id: uuid.UUID | None = None
) -> tuple[Workspace, Clone | None]:
    """Make the task's clone, or bring it up to date. It is not deleted until `held` is closed."""
    project, repository = source.project, source.repository()
    if repository is None:
        directory = existing(project.workspace_path, f"project {project}")
        access = Access(write_paths=(directory,), hosts=tuple(project.allowed_domains))
        return Workspace(directory, access=access, env=source.env), None
    clone = Clone(repository, lineage.identifier)
    is_alone = not clone.file("use").exists() or not clone.is_in_use
    held.enter_context(wait_for_lock(clone.file("use"), locks.SHARED))
    target = fetch_target(clone.mirror, project.workspace_ref)
    start = starting_commit(clone, lineage, target)
    home = cache_home(project.id)
    with clone.lock():
        if not clone.exists and (tree := old_worktree(clone)):
            carry_over(clone, tree, start)
        if is_new := not clone.exists:
            create(clone, start, target, project.copy_files)
        elif is_alone:
            mend(clone, source)
        unmerged = bring_in(clone, start, lineage, is_new=is_new)
        directory = clone.path / repository.folder
        if project.setup_command.strip() and clone.record.setup_command != project.setup_command:
            set_up(clone, source, directory, home, is_alone=is_new or is_alone)
        clone.record.run_ids = [*clone.record.run_ids, *([str(run_id)] if run_id else [])][-REMEMBERED_RUNS:]
        clone.record.is_collected = clone.record.is_trimmed = clone.record.is_setting_up = False
        clone.save()
    access = clone.access | Access(writable=(home,), hosts=tuple(project.allowed_domains))
    return Workspace(directory, clone.branch, access, cache_variables(home) | source.env, unmerged), clone


def set_up(clone: Clone, source: Source, directory: Path, home: Path, *, is_alone: bool) -> None:
    """New files count as set-up's only while no other run has the clone. Those of a failed try count too."""
    record = clone.record
    if is_alone and not record.is_setting_up:
        clone.run(NOTE_UNTRACKED)
        record.is_setting_up = True
        clone.save()
    run_setup(source, directory, home, clone.access)
    if record.is_setting_up:
        clone.run(IGNORE_NEW_FILES)
    record.setup_command = source.project.setup_command


def create(clone: Clone, start: str, target: Target, copied: list[str]) -> None:
    mirror, earlier, clone.record = clone.mirror, clone.record, Record()
    if (clone.path / ".git").is_dir():
        # The server stopped after it made the clone, or its record was deleted.
        mirrors = [mirror.path]
    else:
        head = newest_known(clone) or start
        remove_tree(draft := Path(f"{clone.path}.new"))
        note(f"Cloning {clone.repository} for {clone.identifier}")
        mirrors = check_out(mirror, draft, head, trusted=target.commit, branch=clone.branch)
        copy_files(clone.repository, copied, draft)
        draft.rename(clone.path)
    path, *borrowed = (str(one.relative_to(settings.DATA_DIR)) for one in (clone.path, *mirrors))
    clone.record = Record(path, borrowed, start, published=earlier.published, pushed_by_others=earlier.pushed_by_others)
    clone.record.run_ids = earlier.run_ids
    clone.save()


def bring_in(clone: Clone, start: str, lineage: Lineage, *, is_new: bool) -> dict[str, str]:
    """Merge what others have pushed to the branch, and the blockers' work. Return what the agent must merge itself."""
    mirror, record = clone.mirror, clone.record
    pushed = mirror.tip(clone.branch)
    # What came from this clone is not merged back, because its agent may have amended that since.
    is_news = pushed and pushed != record.collected
    wanted = blockers_in(mirror, lineage) | ({f"origin/{clone.branch}": pushed} if is_news else {})
    if is_new and all(mirror.contains(pushed or start, commit) for commit in wanted.values()):
        return {}
    # A branch with no work on it follows its base.
    follows = not pushed and not is_new and start != record.start and not has_work(clone)
    *refused, head = text_of(clone.run(BRING_IN, *[start] * follows, *wanted.values())).split()
    if follows and COMMIT_ID.fullmatch(head):
        record.start = head
    return {name: commit for name, commit in wanted.items() if commit in refused}


def has_work(clone: Clone) -> bool:
    return text_of(clone.run('git rev-parse --verify --quiet "refs/heads/$branch" || :')) != clone.record.start
