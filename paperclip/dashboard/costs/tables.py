"""The reports of the Costs page, as rows and as CSV."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet

from paperclip.costs.models import Cost
from paperclip.costs.queries import Total, grouped, of_most_expensive_tasks
from paperclip.dashboard.filters import NONE
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.money import MICROS_PER_DOLLAR
from paperclip.lib.spreadsheets import as_csv, safe_cell
from paperclip.transfer.csv.exporting import BATCH

MAX_ROWS = 25
CSV_AMOUNTS = ["Billed (USD)", "Estimated (USD)"]
CSV_COUNTS = {
    "Costs covered by a subscription": "covered_count",
    "Costs of unknown amount": "unknown_count",
    "Tokens of unknown cost": "unknown_tokens",
    "Input tokens": "input",
    "Cached input tokens": "cached_input",
    "Cache write tokens": "cache_write",
    "Output tokens": "output",
}


@dataclass
class Line:
    name: str
    total: Total
    url: str = ""


@dataclass(frozen=True)
class Report:
    """Costs are grouped by id and named afterwards, which is much faster than a join."""

    key: str
    label: str
    columns: tuple[str, ...]

    def most_expensive(self, viewer: Viewer, costs: QuerySet[Cost]) -> tuple[list[Line], bool]:
        """Return the first rows, and whether there are more."""
        rows = list(grouped(self.shortlist(costs), list(self.columns))[: MAX_ROWS + 1])
        return self.lines(viewer, rows[:MAX_ROWS]), len(rows) > MAX_ROWS

    def shortlist(self, costs: QuerySet[Cost]) -> QuerySet[Cost]:
        return costs

    def lines(self, viewer: Viewer, rows: list[Any]) -> list[Line]:
        return [self.line(viewer, row) for row in rows]

    def line(self, viewer: Viewer, row: Any) -> Line:
        """Return the line for a row, with a link that filters the page by that row."""
        known: dict[str, dict[Any, Any]] = {"agent": viewer.agents, "goal": viewer.goals, "project": viewer.projects}
        name = str(known.get(self.key, {}).get(row[0], row[0]) or f"No {self.label.lower()}")
        query = viewer.request.GET.copy()
        query[self.key], query["by"] = str(row[0] or NONE), "task"
        return Line(name, Total.of(row), f"?{query.urlencode()}" if row[0] or self.key in known else "")

    def csv_chunks(self, viewer: Viewer, costs: QuerySet[Cost]) -> Iterator[str]:
        yield as_csv([[self.label, *CSV_AMOUNTS, *CSV_COUNTS]])
        rows = list(grouped(costs, list(self.columns)))
        for start in range(0, len(rows), BATCH):
            yield as_csv([csv_row(line) for line in self.lines(viewer, rows[start : start + BATCH])])


class ByModel(Report):
    def line(self, viewer: Viewer, row: Any) -> Line:
        return Line(f"{row.model} ({row.provider})", Total.of(row))


class ByTask(Report):
    def shortlist(self, costs: QuerySet[Cost]) -> QuerySet[Cost]:
        return of_most_expensive_tasks(costs, MAX_ROWS + 1)

    def lines(self, viewer: Viewer, rows: list[Any]) -> list[Line]:
        tasks = viewer.company.tasks.filter(id__in=[row.task_id for row in rows]).only("company", "identifier", "title")
        named = {task.id: (str(task), task.get_absolute_url()) for task in tasks}
        places = (named.get(row.task_id, ("No task", "")) for row in rows)
        return [Line(name, Total.of(row), url) for row, (name, url) in zip(rows, places, strict=True)]


def csv_row(line: Line) -> list[str]:
    """Where no amount is known the cell is empty, so that it cannot be read as free."""
    total = line.total
    is_free = not (total.micros or total.unknown_count or total.covered_count)
    billed, estimated = (f"{Decimal(micros) / MICROS_PER_DOLLAR:f}" for micros in (total.billed, total.estimated))
    amounts = [billed if total.billed or is_free else "", estimated if total.estimated else ""]
    return [safe_cell(line.name), *amounts, *(str(getattr(total, name)) for name in CSV_COUNTS.values())]


REPORTS = {
    report.key: report
    for report in (
        Report("agent", "Agent", ("agent_id",)),
        Report("goal", "Goal", ("goal_id",)),
        Report("project", "Project", ("project_id",)),
        Report("billing_code", "Billing code", ("billing_code",)),
        ByTask("task", "Task", ("task_id",)),
        ByModel("model", "Model", ("provider", "model")),
    )
}
