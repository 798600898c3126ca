"""Takes a task's commits out of its clone, and publishes its branch to the project's repository."""

import tempfile
from dataclasses import dataclass, field, replace

from paperclip.workspaces import lfs
from paperclip.workspaces.clones import Clone
from paperclip.workspaces.git import GitError
from paperclip.workspaces.mirror import COMMIT_ID, MergeConflict, Mirror
from paperclip.workspaces.progress import Stopped, WorkspaceError, note

MAX_NAMES = 200
# It fails if the clone has lost the commit that it started from.
# It prints the branch's commit, a line for each other place with commits, an empty line, and then git's status.
REPORT = """
git cat-file -e "$1^{commit}"
git rev-parse --verify --quiet "refs/heads/$branch^{commit}" || { echo none; branch=; }
is_stray() { [ -n "$(git rev-list -1 "$1" --not ${branch:+"refs/heads/$branch"} --remotes --)" ]; }
for name in $(git for-each-ref --format='%(refname)' refs/heads); do
    if is_stray "$name"; then echo "the branch ${name#refs/heads/}"; fi
done
if ! git symbolic-ref --quiet HEAD >/dev/null && is_stray HEAD; then echo "a detached HEAD"; fi
if git rev-parse --verify --quiet refs/stash >/dev/null; then echo "the stash"; fi
inner_repositories() {
    git -c core.quotePath=false ls-files --stage | sed -n 's/^160000 [^\t]*\t//p' | while read -r path; do
        [ ! -e "$path/.git" ] || (
            cd "./$path"
            [ -z "$(git rev-list -1 HEAD --branches --not --remotes --tags)" ] || echo "the submodule $1$path"
            inner_repositories "$1$path/"
        )
    done
}
inner_repositories ""
echo
# An agent can tell git to overlook a changed file, so git is asked about a copy of the index without such marks.
if git ls-files -v | grep -q '^[a-zS]'; then
    git ls-files --stage -z | GIT_INDEX_FILE=$TMPDIR/index git update-index -z --index-info
    export GIT_INDEX_FILE=$TMPDIR/index
fi
git status --porcelain -z --no-renames --untracked-files=normal --ignore-submodules=none
"""
PACK = """
{ echo "$1"; git for-each-ref --format='^%(objectname)' refs/remotes; } |
    git pack-objects --quiet --revs --local --stdout
"""


@dataclass(frozen=True)
class Collected:
    head: str  # empty if the task has no branch
    uncommitted: list[str] = field(default_factory=list)  # the names of files
    stray: list[str] = field(default_factory=list)  # where there are commits that are not on the task's branch
    problem: str = ""  # why the repository does not have `head`


def newest_known(clone: Clone) -> str:
    """The mirror may have commits that could not be pushed, and the repository some that another has pushed."""
    mirror = clone.mirror
    published, collected = mirror.tip(clone.branch), mirror.commit(f"refs/collected/{clone.identifier}")
    return collected if collected and (not published or mirror.contains(collected, published)) else published


def inspect(clone: Clone) -> Collected:
    places, _, status = clone.run(REPORT, clone.record.start).decode(errors="replace").partition("\n\n")
    head, *stray = places.splitlines() or [""]
    changed = [entry[3:] for entry in status.split("\0") if entry]
    return Collected(head if COMMIT_ID.fullmatch(head) else "", changed[:MAX_NAMES], stray[:MAX_NAMES])


def collect(clone: Clone) -> Collected:
    """The caller holds the clone's lock. A branch that cannot be published is kept in the mirror."""
    found, record = inspect(clone), clone.record
    if found.head and found.head != (record.collected or record.start):
        take_commits(clone, found.head)
        try:
            publish(clone, found.head)
        except Stopped:
            raise
        except WorkspaceError as error:
            problem = f"{clone.branch} could not be pushed to {clone.repository}. {error.message}"
            note(problem)
            return replace(found, problem=problem)
        record.collected = found.head
    record.is_collected = not clone.is_in_use
    clone.save()
    return found


def take_commits(clone: Clone, head: str) -> None:
    mirror, name = clone.mirror, f"collected/{clone.identifier}"
    if mirror.commit(f"refs/{name}") != head:
        with tempfile.TemporaryFile(dir=mirror.path.parent) as pack:
            clone.run(PACK, head, stdout=pack)
            pack.seek(0)
            mirror.add_pack(pack, head)
        mirror.keep(name, head)


class Diverged(WorkspaceError):
    pass


def publish(clone: Clone, head: str) -> None:
    """Push the branch. The task's own history may be rewritten, but never what someone else has pushed."""
    try:
        push_over(clone, head, clone.mirror.tip(clone.branch))
    except (GitError, Diverged):
        # The branch may have moved or been deleted since the last fetch.
        clone.mirror.fetch()
        push_over(clone, head, clone.mirror.tip(clone.branch))


def push_over(clone: Clone, head: str, theirs: str) -> None:
    mirror, record, commit = clone.mirror, clone.record, head
    if theirs and theirs != record.published:
        record.pushed_by_others = theirs
    if theirs and record.pushed_by_others and not mirror.contains(head, record.pushed_by_others):
        try:
            commit = mirror.merge(theirs, head, f"Merge what was pushed to {clone.branch}")
        except MergeConflict as conflict:
            files = ", ".join(conflict.files[:10])
            raise Diverged(
                f"What others have pushed there conflicts in {files}. Merge origin/{clone.branch}."
            ) from None
    if commit != theirs:
        push_large_files(mirror, clone, commit)
        mirror.push(clone.branch, commit, theirs)
        record.published = commit


def push_large_files(mirror: Mirror, clone: Clone, head: str) -> None:
    if lfs.is_installed() and (clone.path / ".git/lfs").exists() and lfs.is_used(mirror, head):
        commits = mirror.git("rev-list", head, "--not", "--branches").split()
        lfs.take_objects(mirror, clone.path / ".git", *commits)
        lfs.push(mirror, lfs.objects_of(mirror, *commits) - lfs.objects_of(mirror, clone.record.start))
