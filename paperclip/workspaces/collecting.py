"""Takes a task's commits out of its clone, and publishes its branch to the project's repository."""

import tempfile
from dataclasses import dataclass, field

from paperclip.workspaces import lfs
from paperclip.workspaces.clones import Clone
from paperclip.workspaces.git import GitError
from paperclip.workspaces.mirror import COMMIT_ID, Mirror
from paperclip.workspaces.progress import WorkspaceError, note

MAX_NAMES = 200
# It prints the branch's commit, a line for each other place with commits, an empty line, and then git's status.
REPORT = """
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
    has_diverged: bool = False  # whether that is because someone else has pushed to the branch


def inspect(clone: Clone) -> Collected:
    places, _, status = clone.run(REPORT).decode(errors="replace").partition("\n\n")
    head, *stray = places.splitlines() or [""]
    changed = [entry[3:] for entry in status.split("\0") if entry]
    return Collected(head if COMMIT_ID.fullmatch(head) else "", changed[:MAX_NAMES], stray[:MAX_NAMES])


def collect(clone: Clone) -> Collected:
    """The caller holds the clone's lock. A branch that cannot be published is kept in the mirror."""
    found, mirror, record = inspect(clone), clone.mirror, clone.record
    if found.head and found.head != (record.published or record.start):
        take_commits(clone, found.head)
        try:
            publish(clone, found.head)
        except (GitError, Diverged) as error:
            problem = f"{clone.branch} could not be pushed to {mirror.repository}. {error.message}"
            note(problem)
            return Collected(found.head, found.uncommitted, found.stray, problem, isinstance(error, Diverged))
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
    mirror, branch = clone.mirror, clone.branch
    try:
        push_over(clone, head, mirror.tip(branch))
    except (GitError, Diverged):
        # The branch may have moved or been deleted since the last fetch.
        try:
            mirror.fetch()
        except WorkspaceError as error:
            raise GitError("The fetch before it", None, error.message) from error
        push_over(clone, head, mirror.tip(branch))


def push_over(clone: Clone, head: str, theirs: str) -> None:
    mirror, record = clone.mirror, clone.record
    if theirs and theirs != record.published:
        record.pushed_by_others = theirs
        if mirror.contains(theirs, head):
            return
    if theirs and record.pushed_by_others and not mirror.contains(head, record.pushed_by_others):
        raise Diverged(f"Someone else has pushed to it. Merge origin/{clone.branch} into it.")
    push_large_files(mirror, clone, head)
    mirror.push(clone.branch, head, theirs)
    record.published = head


def push_large_files(mirror: Mirror, clone: Clone, head: str) -> None:
    if lfs.is_installed() and (clone.path / ".git/lfs").exists() and lfs.is_used(mirror, head):
        commits = mirror.git("rev-list", head, "--not", "--branches").split()
        lfs.take_objects(mirror, clone.path / ".git", *commits)
        lfs.push(mirror, lfs.objects_of(mirror, *commits) - lfs.objects_of(mirror, clone.record.start))
