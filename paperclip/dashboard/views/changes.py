"""A task's Changes page. It sends its diff once and plain. Colours, and the lines of large files, follow on demand."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db.models import F, Func, IntegerField, QuerySet
from django.http import HttpResponse, JsonResponse
from django.utils.safestring import SafeString

from agents.models import Activity
from paperclip.dashboard.diffs.colours import colour_parts
from paperclip.dashboard.diffs.rendering import Part, part_html, parts_of
from paperclip.dashboard.history import cause_of_return
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer
from paperclip.dashboard.views.task import find_live_task, find_task
from paperclip.lib.text import printable
from tasks.forms.code import Review
from tasks.models import ChangedFile, Status, Task, TaskBranch
from tasks.queries.patches import mode_change

FILES_PER_PAGE = 100
# The page itself carries files until it has this much.
MAX_LINES, MAX_BYTES = 7000, 600_000
MAX_PARTS = 10
KINDS = {"100755": "Executable", "120000": "Symbolic link", "160000": "Submodule"}
PART_NAME = re.compile(r"([0-9]{1,5})-([0-9]{1,8})")


@dataclass
class ShownFile:
    """`number` is its position in the diff. `rest` is the position of its first line that is left out, if any is."""

    number: int
    file: ChangedFile
    mode: str
    parts: list[SafeString]
    rest: int | None

    @property
    def name(self) -> str:
        return self.file.path.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.file.path.rpartition("/")[0]

    @property
    def labels(self) -> list[str]:
        file = self.file
        kind = KINDS.get(file.version.partition(" ")[0], "")
        mode = f"Mode {self.mode}" if self.mode else kind * (kind != "Executable" or file.status == "added")
        status = file.status.capitalize() * (file.status != "modified")
        return [label for label in (status, mode, "Binary" * file.is_binary) if label]


def version_of(task: Task) -> str:
    return f"{task.branch.base[:12]}{task.branch.head}" if task.has_branch else ""


def files_of(branch: TaskBranch) -> QuerySet[ChangedFile]:
    """Protected files come first, so that many others cannot bury them."""
    return ChangedFile.objects.filter(branch=branch).order_by("-is_protected", "id")


def why_returned(task: Task) -> str:
    """Return why Paperclip sent the task back, until it is handed in again."""
    if task.is_closed or task.status == Status.IN_REVIEW:
        return ""
    last = Activity.objects.filter(entity_id=task.id, from_status=Status.IN_REVIEW).order_by("-id").first()
    return cause_of_return(last) if last else ""


@company_page()
def changes_page(viewer: Viewer, ref: str) -> HttpResponse:
    task = find_live_task(viewer, ref, log=True)
    context: dict[str, Any] = {"task": task, "version": version_of(task)}
    if task.has_branch:
        branch, check = task.branch, task.branch.latest_check
        branch.refresh_from_db(fields=["commits", "uncommitted", "stray"])
        waivers = Activity.objects.filter(entity_id=task.id, action="issue.check_waived").order_by("-id")
        context |= {"branch": branch, "check": check, "log": check and printable(check.output)}
        context |= {"waiver": branch.is_waived and waivers.first(), "verdicts": Review.verdicts(viewer, task)}
        context["why_returned"] = why_returned(task)
        # A page keeps the diff that it was opened with, so its updates and its forms' replies need none.
        if branch.head and "HX-Request" not in viewer.request.headers:
            context |= diff_context(viewer, branch)
    project = viewer.projects.get(task.project_id) if task.project_id else None
    return viewer.render("changes/changes", project=project, **context)


def diff_context(viewer: Viewer, branch: TaskBranch) -> dict[str, Any]:
    size = Func(F("patch"), function="octet_length", output_field=IntegerField())
    listed = (
        files_of(branch)
        .defer("patch")
        .annotate(size=size, opening=Func(F("patch"), template="left(%(expressions)s, 40)"))
    )
    page = Paginator(listed, FILES_PER_PAGE).get_page(viewer.request.GET.get("page"))
    files: list[Any] = list(page)
    asked = PART_NAME.fullmatch(viewer.request.GET.get("part", ""))
    starts = {int(asked[1]): int(asked[2])} if asked else {}
    numbered = list(enumerate(files, page.start_index() - 1))
    whole = that_fit([file for number, file in numbered if number not in starts])
    wanted = [file.id for number, file in numbered if file.id in whole or number in starts]
    patches = dict(ChangedFile.objects.filter(id__in=wanted).values_list("id", "patch"))
    shown = []
    for number, file in numbered:
        found = parts_of(patches.get(file.id, ""), starts.get(number, 0))
        parts = list(found if file.id in whole else itertools.islice(found, 1))
        rest = rest_after(parts[-1]) if parts else 0 if file.size and file.id not in patches else None
        shown.append(ShownFile(number, file, mode_change(file.opening), [part_html(part) for part in parts], rest))
    return {"page": page, "files": shown, "unlisted": branch.file_count - page.paginator.count}


def that_fit(files: list[Any]) -> set[int]:
    """Return the ids of the files that the page carries whole."""
    lines, size, fitting = MAX_LINES, MAX_BYTES, set()
    for file in files:
        if file.added + file.removed <= lines and file.size <= size:
            lines, size = lines - file.added - file.removed, size - file.size
            fitting.add(file.id)
    return fitting


def rest_after(part: Part) -> int | None:
    return None if part.is_last else part.end


@company_page(is_live=False)
def lines(viewer: Viewer, ref: str) -> HttpResponse:
    """Return coloured parts as JSON, by name. A `part` is named by its file's position and its first line's."""
    task, names = find_task(viewer, ref), viewer.request.GET.getlist("part")
    asked = [found for name in names if (found := PART_NAME.fullmatch(name))]
    if len(asked) < len(names) or len(names) > MAX_PARTS:
        raise BadRequest("These are not parts of a diff.")
    if not asked:
        return JsonResponse({})
    if not task.has_branch or viewer.request.GET.get("version") != version_of(task):
        return JsonResponse({}, status=409)
    ids = dict(enumerate(files_of(task.branch).values_list("id", flat=True)))
    files = ChangedFile.objects.in_bulk([ids[int(name[1])] for name in asked if int(name[1]) in ids])
    found_parts = [
        (name[0], file.path, part)
        for name in asked
        if (file := files.get(ids.get(int(name[1])))) and (part := next(parts_of(file.patch, int(name[2])), None))
    ]
    colours = colour_parts([(path, part.lines) for _, path, part in found_parts])
    return JsonResponse(
        {
            name: {"html": part_html(part, coloured), "rest": rest_after(part)}
            for (name, _, part), coloured in zip(found_parts, colours, strict=True)
        }
    )
