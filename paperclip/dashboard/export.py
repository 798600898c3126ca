"""CSV downloads, and the one of tasks."""

import csv
import io
import itertools
from collections.abc import Iterator
from datetime import datetime

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpResponseBadRequest, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from paperclip.dashboard.filters import PageFilter
from tasks.models import Task

COLUMNS = {
    "Task": "identifier",
    "Title": "title",
    "Status": "status",
    "Priority": "priority",
    "Assignee": "assignee",
    "Waiting on": "waits_on",
    "Blocked because": "blocked_reason",
    "Goal": "goal__title",
    "Project": "project__name",
    "Parent": "parent__identifier",
    "Billing code": "billing_code",
    "Created": "created_at",
    "Updated": "updated_at",
    "Completed": "completed_at",
    "Blocked by": "blockers",
    "Description": "description",
}
# Spreadsheets in East Asian locales take the full-width forms too.
FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
BATCH = 2000


def cell(value: str | list[str] | datetime | None) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    text = ", ".join(value) if isinstance(value, list) else value or ""
    bare = text.lstrip("'")  # an apostrophe of its own gets one more, so that an import can tell the two apart
    return f"'{text}" if bare.startswith(("\t", "\r")) or bare.lstrip().startswith(FORMULA_STARTS) else text


def as_csv(rows: list[list[str]]) -> str:
    # Every cell is quoted, or a spreadsheet that splits on semicolons could find a formula inside one.
    csv.writer(out := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    return out.getvalue()


def download(filters: PageFilter, name: str, chunks: Iterator[str]) -> HttpResponseBase:
    if filters.errors:
        return HttpResponseBadRequest(filters.form.errors.as_text(), content_type="text/plain; charset=utf-8")
    disposition = content_disposition_header(True, f"{filters.viewer.company.task_prefix}-{name}.csv")
    marked = itertools.chain("\N{BYTE ORDER MARK}", chunks)  # without it, Excel garbles accents
    return StreamingHttpResponse(marked, "text/csv; charset=utf-8", headers={"Content-Disposition": disposition})


def csv_chunks(tasks: QuerySet[Task]) -> Iterator[str]:
    """In batches by number, so that memory stays flat and no cursor stays open while a slow client reads."""
    yield as_csv([list(COLUMNS)])
    text = Task._meta.get_field("title")
    blockers = Task.objects.filter(dependents__task=OuterRef("id")).order_by("number").values("identifier")
    named = tasks.annotate(
        blockers=ArraySubquery(blockers),
        assignee=Coalesce("assignee_agent__name", "assignee_user__username", output_field=text),
        waits_on=Coalesce("waiting_agent__name", "waiting_on", output_field=text),
    )
    rows, last = named.order_by("number").values_list("number", *COLUMNS.values()), 0
    while batch := list(rows.filter(number__gt=last)[:BATCH]):
        yield as_csv([[cell(value) for value in row[1:]] for row in batch])
        last = batch[-1][0]
