from collections.abc import Iterator

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, QuerySet
from django.db.models.functions import Coalesce

from paperclip.lib.spreadsheets import as_csv, safe_cell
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
    "Delivery": "delivery",
}
BATCH = 2000


def csv_chunks(tasks: QuerySet[Task]) -> Iterator[str]:
    """Yield the CSV in batches, so that memory use is constant and no cursor stays open while a slow client reads."""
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
        yield as_csv([[safe_cell(value) for value in row[1:]] for row in batch])
        last = batch[-1][0]
