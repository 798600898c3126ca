"""A task's changes as one text, short enough to give to a model."""

from django.db.models.functions import Length

from tasks.models import ChangedFile, TaskBranch

SHORT_DIFF_LENGTH = 24_000


def as_patch(file: ChangedFile) -> str:
    old, new = " ".join((file.old_path or file.path).splitlines()), " ".join(file.path.splitlines())
    before = "/dev/null" if file.status == "added" else f"a/{old}"
    after = "/dev/null" if file.status == "removed" else f"b/{new}"
    notes = "(binary)\n" * file.is_binary + "(cut here; the branch has the rest)\n" * file.is_cut
    return f"--- {before}\n+++ {after}\n{file.patch}{notes}"


def short_diff(branch: TaskBranch) -> str:
    """A long patch is skipped, so that a lock file does not crowd out the code."""
    room, shown = SHORT_DIFF_LENGTH, []
    for file_id, path, length in branch.files.values_list("id", "path", Length("patch")):
        if (size := length + 2 * len(path) + 20) <= room:
            shown.append(file_id)
            room -= size
    left_out = branch.file_count - len(shown)
    ending = f"({left_out:,} more changed files are not shown here. Read each by its path.)\n" * bool(left_out)
    return "".join(map(as_patch, branch.files.filter(id__in=shown))) + ending
