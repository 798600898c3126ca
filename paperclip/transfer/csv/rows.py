"""Turning the rows of a sheet into drafts of tasks."""

import difflib
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar
from zoneinfo import ZoneInfo

from dateutil import parser, tz
from rest_framework.exceptions import ValidationError

from agents.actor import person_name
from agents.models import Agent, AgentStatus
from agents.queries import board_of
from paperclip.lib.rest.exceptions import flatten_errors
from paperclip.lib.rest.serializers import parse
from paperclip.lib.text import excerpt, fold
from paperclip.transfer.csv.reading import Row, plain
from paperclip.transfer.report import Report
from tasks.models import Assignment, Party, Priority, Status
from tasks.serializers.bodies import TaskBody
from tasks.services.bulk_creation import TaskDraft

T = TypeVar("T")
STATUS_SYNONYMS = {
    **dict.fromkeys(["open", "new", "not started"], Status.TODO),
    **dict.fromkeys(["doing", "started"], Status.IN_PROGRESS),
    **dict.fromkeys(["completed", "complete", "closed", "finished"], Status.DONE),
    "review": Status.IN_REVIEW,
    "canceled": Status.CANCELLED,
}
PRIORITY_SYNONYMS = {"urgent": Priority.CRITICAL, "highest": Priority.CRITICAL, "normal": Priority.MEDIUM}
# What people type in a cell that has no value.
NOTHING = {"", "na", "none", "null", "nobody", "unassigned"}
MAX_SUGGESTIONS = 50


class CellError(Exception):
    """The value of one cell is wrong."""


class NameLookup(Generic[T]):
    """Finds by the exact name, else without case and accents, else by letters and digits alone."""

    SPELLINGS: tuple[Callable[[str], str], ...] = (str, lambda name: " ".join(fold(name).split()), plain)

    def __init__(self, what: str, named: Iterable[tuple[str, T]]) -> None:
        self.what, self.suggestions = what, 0
        self.tables: list[dict[str, list[T]]] = [defaultdict(list) for _ in self.SPELLINGS]
        for name, value in named:
            for spell, table in zip(self.SPELLINGS, self.tables, strict=True):
                if (key := spell(name)) and value not in table[key][:2]:
                    table[key].append(value)

    def matches(self, text: str) -> list[T]:
        pairs = zip(self.SPELLINGS, self.tables, strict=True)
        return next((found for spell, table in pairs if (found := table.get(spell(text)))), [])

    def find(self, text: str) -> T | None:
        found = self.matches(text) if text else []
        if len(found) > 1:
            raise CellError(f"More than one {self.what} is called “{excerpt(text, 80)}”.")
        if not found and plain(text) not in NOTHING:
            raise CellError(f"There is no {self.what} “{excerpt(text, 80)}”.{self.hint(text)}")
        return found[0] if found else None

    def hint(self, text: str) -> str:
        self.suggestions += 1
        is_cheap = self.suggestions <= MAX_SUGGESTIONS and len(self.tables[0]) < 1000
        close = difflib.get_close_matches(text[:100], self.tables[0], 1) if is_cheap else []
        return f" Did you mean “{close[0]}”?" if close else ""


class ChoiceLookup(NameLookup[str]):
    def __init__(self, what: str, choices: Any, others: dict[str, Any]) -> None:
        pairs = [(label, value) for value, label in choices.choices]
        super().__init__(what, [*pairs, *((word, choice.value) for word, choice in others.items())])
        self.labels = choices.labels

    def hint(self, text: str) -> str:
        return f" Use one of: {', '.join(self.labels)}."


def known_zone(name: str | None, offset: int | None) -> Any:
    if offset is None and name:
        raise ValueError(name)
    return None if offset is None else tz.tzoffset(None, offset)


def read_time(text: str, zone: ZoneInfo) -> datetime | None:
    """Parse a date twice, with different defaults and day order, and refuse it as ambiguous if the results differ."""
    if plain(text) in NOTHING:
        return None
    year_first = bool(re.match(r"[0-9]{4}", text))
    try:
        first, second = (
            parser.parse(text[:60], default=datetime(*default, tzinfo=zone), dayfirst=day_first, tzinfos=known_zone)
            for default, day_first in (((2000, 1, 1), False), ((2004, 3, 3), not year_first))
        )
        first, second = (time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC) for time in (first, second))
    except (ValueError, OverflowError):
        raise CellError(f"“{excerpt(text, 60)}” is not a date. Write it as 2026-01-31, or remove the column.") from None
    if first != second:
        raise CellError(f"“{text}” could be more than one date. Write it as 2026-01-31, or remove the column.")
    return first


def split(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"[,;\n]", text) if part.strip()]


class RowReader:
    """Passes each mistake to `report_error`. A wrong row still gets a draft, so that its other mistakes are found."""

    def __init__(self, report: Report, rows: list[Row], report_error: Callable[[str, str], None]) -> None:
        company = report.company
        self.report, self.report_error, self.zone = report, report_error, ZoneInfo(company.timezone)
        self.statuses = ChoiceLookup("status", Status, STATUS_SYNONYMS)
        self.priorities = ChoiceLookup("priority", Priority, PRIORITY_SYNONYMS)
        agents = list(company.agents.all())
        people = [
            (name, user) for user in board_of(company.id) for name in (user.username, person_name(user), user.email)
        ]
        staff = [(agent.name, agent) for agent in agents]
        self.assignees: NameLookup[Any] = NameLookup("agent or Board member", [*staff, *people])
        self.titles = NameLookup("agent", [(one.title, one) for one in agents if one.status != AgentStatus.TERMINATED])
        self.goals = NameLookup("goal", company.goals.values_list("title", "id"))
        self.projects = NameLookup("project", company.projects.values_list("name", "id"))
        self.labels = NameLookup("label", company.labels.values_list("name", "id"))
        named = {text.upper() for row in rows for text in self.references(row)}
        stored = company.tasks.filter(identifier__in=named).values_list("identifier", "id", "title")
        self.stored = {identifier: (task_id, title) for identifier, task_id, title in stored}
        self.rows = [(row, TaskDraft(str(row))) for row in rows if not self.already_exists(row)]
        self.by_key = NameLookup("task", [(row.cells.get("key", ""), draft.id) for row, draft in self.rows])
        self.by_title = NameLookup("task", [(row.cells["title"], draft.id) for row, draft in self.rows])

    def references(self, row: Row) -> list[str]:
        return [row.cells.get("key", ""), row.cells.get("parent", ""), *split(row.cells.get("blocked_by", ""))]

    def already_exists(self, row: Row) -> bool:
        _, title = self.stored.get(row.cells.get("key", "").upper(), (None, None))
        if title is not None and plain(title) == plain(row.cells["title"]):
            self.report.notes.add(str(row), "This task is here already, and was left as it is.")
            return True
        if title is not None:
            self.report.notes.add(str(row), "Another task here has its identifier, so it was added as a new one.")
        return False

    def assignment(self, text: str) -> Assignment:
        """Find the assignee by name or, if no name matches, by an agent's job title."""
        by_title = self.titles.matches(text) and not self.assignees.matches(text)
        found = (self.titles if by_title else self.assignees).find(text)
        return Assignment(agent=found) if isinstance(found, Agent) else Assignment(user=found)

    def task_id(self, text: str) -> uuid.UUID | None:
        """Find a row by its key, else a task of the company by its identifier, else a row by its title."""
        if self.by_key.matches(text):
            return self.by_key.find(text)
        return self.stored[text.upper()][0] if text.upper() in self.stored else self.by_title.find(text)

    def blocker_ids(self, text: str) -> list[uuid.UUID]:
        refs = [text] if self.by_title.matches(text) else split(text)
        return list(dict.fromkeys(filter(None, map(self.task_id, refs))))

    def label_ids(self, text: str) -> list[uuid.UUID]:
        return list(filter(None, map(self.labels.find, split(text))))

    def read(self, row: Row, column: str, convert: Callable[[str], T]) -> T | None:
        try:
            return convert(text) if (text := row.cells.get(column)) else None
        except CellError as mistake:
            self.report_error(str(row), str(mistake))
            return None

    def texts(self, row: Row) -> dict[str, Any]:
        cells = row.cells
        if row.has_surplus:
            self.report_error(
                str(row), "It has more cells than there are columns. Quote any text that holds the separator."
            )
        if not cells["title"]:
            self.report_error(str(row), "It has no title.")
        values = {"title": " ".join(cells["title"].split()) or "Untitled", "description": cells.get("description")}
        try:
            return parse(TaskBody, values | {"billingCode": cells.get("billing_code")})
        except ValidationError as error:
            for problem in flatten_errors(error.detail):
                self.report_error(str(row), f"{problem['path'][0]}: {problem['message']}")
            return {"title": "Untitled"}

    def fill(self, row: Row, draft: TaskDraft) -> TaskDraft:
        details = self.texts(row) | {
            "priority": self.read(row, "priority", self.priorities.find),
            "goal_id": self.read(row, "goal", self.goals.find),
            "project_id": self.read(row, "project", self.projects.find),
            "label_ids": self.read(row, "labels", self.label_ids),
        }
        draft.details = {name: value for name, value in details.items() if value}
        status = self.read(row, "status", self.statuses.find)
        draft.status = status or ""
        draft.assignment = self.read(row, "assignee", self.assignment) or Assignment()
        draft.parent_id = self.read(row, "parent", self.task_id)
        draft.blocker_ids = self.read(row, "blocked_by", self.blocker_ids) or []
        if plain(row.cells.get("waiting_on", "")) != Party.TASKS:
            draft.blocked_reason = row.cells.get("blocked_reason", "")
        for column in ("created_at", "updated_at", "completed_at"):
            if time := self.read(row, column, lambda text: read_time(text, self.zone)):
                draft.stored_columns[column] = time
        return draft
