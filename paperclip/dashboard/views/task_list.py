"""Tasks as a list, as a board and as CSV, under the same filters."""

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase

from agents.forms.action import MAX_ROWS
from paperclip.dashboard import grouping
from paperclip.dashboard.filters import TaskFilter
from paperclip.dashboard.pages import company_page, download
from paperclip.dashboard.viewer import ROW_FIELDS, Viewer
from paperclip.transfer.csv.exporting import csv_chunks
from tasks.forms.actions import TaskAction
from tasks.models import Priority, Status, Task

PAGE_SIZE, CARDS_PER_COLUMN = 50, 15
SEARCHED_IN_FULL = 10_000  # with more tasks than this, a common word would take too long
COLUMNS = (Status.BACKLOG, Status.TODO, Status.IN_PROGRESS, Status.BLOCKED, Status.IN_REVIEW, Status.DONE)


@company_page()
def task_list(viewer: Viewer) -> HttpResponse:
    filters, asked = TaskFilter(viewer, viewer.company.tasks.all()), viewer.request.GET
    filters.is_quick = viewer.company.task_counter > SEARCHED_IN_FULL and "older" not in asked
    if asked.get("view") == "board":
        return board(viewer, filters)
    group_by = asked.get("group", "") if asked.get("group") in grouping.GROUPINGS else "status"
    tasks, pinned = split_matches(viewer, filters)
    groups = grouping.count_groups(viewer, tasks, grouping.GROUPINGS[group_by])
    total = sum(group.count for group in [*pinned, *groups])
    page = Paginator(range(total), PAGE_SIZE).get_page(asked.get("page"))
    grouping.set_windows(groups, (page.number - 1) * PAGE_SIZE - len(pinned), PAGE_SIZE)
    can_select_all = viewer.is_member and PAGE_SIZE < total <= MAX_ROWS and not filters.is_cut
    selectable = filters.rows.only(*ROW_FIELDS)[:MAX_ROWS] if can_select_all else []
    return viewer.render(
        "tasks/list",
        filters=filters,
        groups=(pinned if page.number == 1 else []) + grouping.fill(viewer, groups, tasks),
        group_by=group_by,
        groupings=list(grouping.GROUPINGS),
        page=page,
        total=total,
        all_targets=" ".join(map(TaskAction.target, selectable)),
        priorities=Priority.choices,
        selected=viewer.submitted.seen if viewer.submitted else (),
    )


def split_matches(viewer: Viewer, filters: TaskFilter) -> tuple[QuerySet[Task], list[grouping.Group]]:
    """Return the matches without the task that the search names, and that task's group if there is one."""
    tasks = filters.rows
    if filters.named is None:
        return tasks, []
    return tasks.exclude(id=filters.named.id), [grouping.pinned_group(viewer, filters.named)]


def board(viewer: Viewer, filters: TaskFilter) -> HttpResponse:
    """Cancelled tasks get a column only when the filter asks for them."""
    tasks, pinned = split_matches(viewer, filters)
    wanted = filters.form.cleaned_data.get("status") if filters.is_valid() else None
    by_status = {group.key: group for group in grouping.count_groups(viewer, tasks, "status")}
    columns = [by_status[status] for status in (*COLUMNS, Status.CANCELLED) if status in (wanted or COLUMNS)]
    for column in columns:
        column.window = range(min(column.count, CARDS_PER_COLUMN))
    grouping.fill(viewer, columns, tasks)
    total = sum(column.count for column in [*pinned, *columns])
    is_looking = filters.is_active or not total  # Otherwise nobody misses the cancelled tasks.
    cancelled = by_status[Status.CANCELLED].count if is_looking and not wanted else 0
    return viewer.render("tasks/board", filters=filters, columns=pinned + columns, total=total, cancelled=cancelled)


@company_page(is_live=False)
def export(viewer: Viewer) -> HttpResponseBase:
    filters = TaskFilter(viewer, viewer.company.tasks.all())
    return download(filters, "tasks", csv_chunks(filters.rows))
