"""Reading a table of tasks as people and spreadsheets save it."""

import codecs
import csv
import io
import math
import re
from dataclasses import dataclass, field
from typing import IO

import charset_normalizer

from paperclip.lib.errors import Invalid, TooLarge
from paperclip.lib.spreadsheets import safe_cell
from paperclip.lib.text import excerpt, fold
from paperclip.transfer.packages.files import MB
from paperclip.transfer.report import Notes

SHEET_LIMIT, MAX_ROWS, LAST_HEADER_ROW = 20 * MB, 20_000, 50
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
SEPARATORS = ",;\t|"
# An empty row, a ruled line, or the fence that a chat puts around a table.
BLANK = re.compile(r"[\s`~=_:|-]*")
# The names that each column may have, in the form that `plain` returns.
COLUMNS = {
    "title": ("title", "tasktitle", "taskname", "summary", "subject", "name"),
    "key": ("task", "id", "key", "identifier", "taskid", "issuekey"),
    "description": ("description", "brief", "details", "notes"),
    "status": ("status", "state"),
    "priority": ("priority",),
    "assignee": ("assignee", "assignedto", "agent", "owner"),
    "goal": ("goal",),
    "project": ("project",),
    "parent": ("parent", "parenttask"),
    "blocked_by": ("blockedby", "dependson"),
    "blocked_reason": ("blockedbecause", "blockedreason"),
    "waiting_on": ("waitingon",),
    "labels": ("labels", "label", "tags"),
    "billing_code": ("billingcode",),
    "created_at": ("created", "createdat"),
    "updated_at": ("updated", "updatedat"),
    "completed_at": ("completed", "completedat"),
}
csv.field_size_limit(max(csv.field_size_limit(), SHEET_LIMIT))


def plain(text: str) -> str:
    """Return the text without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", fold(text))


def unreadable(message: str) -> Invalid:
    return Invalid("unreadable_csv", f"{message} Nothing was imported.")


def positions(cells: list[str]) -> dict[str, int]:
    """Return each column's position, if this row is the header.

    Of two names for a column, the first in COLUMNS wins.
    """
    places = {plain(text[:40]): place for place, text in reversed(list(enumerate(cells[:200])))}
    found = {}
    for column, names in COLUMNS.items():
        if name := next((name for name in names if name in places), None):
            found[column] = places[name]
    if "title" not in found and "task" in places:
        found["title"] = found.pop("key")
        if name := next((name for name in COLUMNS["key"][1:] if name in places), None):
            found["key"] = places[name]
    return found if "title" in found else {}


def unescaped(text: str) -> str:
    """Remove the apostrophe that Paperclip's export puts before a formula."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    return text[1:].strip() if safe_cell(text[1:]) == text else text


@dataclass
class Row:
    number: int  # The row's number in a spreadsheet.
    cells: dict[str, str]
    has_surplus: bool

    def __str__(self) -> str:
        return f"row {self.number}"


@dataclass
class ParsedSheet:
    """The result of splitting the text with one separator."""

    records: list[tuple[int, list[str]]] = field(default_factory=list)
    fault: str = ""
    start: int = 0
    columns: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, text: str, separator: str) -> "ParsedSheet":
        reading, number = cls(), 0
        lines = io.StringIO(text, newline="")
        try:
            for number, cells in enumerate(
                csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1
            ):
                if not BLANK.fullmatch("".join(cells)):
                    reading.records.append((number, cells))
                if len(reading.records) > MAX_ROWS + LAST_HEADER_ROW:
                    break
        except csv.Error:
            reading.fault = f"Row {number + 1} has a quotation mark that is not closed, or text right after one."
        headers = [positions(cells) for _, cells in reading.records[:LAST_HEADER_ROW]]
        if headers:
            reading.columns = max(headers, key=len)
            reading.start = headers.index(reading.columns)
        return reading

    @property
    def header(self) -> list[str]:
        return self.records[self.start][1]

    def has_surplus(self, cells: list[str]) -> bool:
        return any(map(str.strip, cells[len(self.header) :]))

    def score(self) -> tuple[int, bool, int]:
        surplus = sum(self.has_surplus(cells) for _, cells in self.records[self.start :])
        return len(self.columns), not self.fault, -surplus


def read_text(file: IO[bytes], notes: Notes) -> str:
    content = file.read(SHEET_LIMIT + 1)
    if len(content) > SHEET_LIMIT:
        raise TooLarge("csv_too_large", f"A CSV file can be at most {SHEET_LIMIT // MB} MB. Split it.")
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise unreadable("This is a workbook or a zip. In the spreadsheet, choose Save As, then CSV UTF-8.")
    if not content.removeprefix(codecs.BOM_UTF8):
        raise unreadable("The file is empty.")
    readings = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    # The order of ENCODINGS decides, because the library sometimes takes valid UTF-8 for Windows-1252.
    decoded = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise unreadable("This is not a text file. Save it as CSV UTF-8.")
    if decoded.encoding == "cp1252":
        notes.add("file", "It was read as windows-1252. If letters look wrong, save it as CSV UTF-8.")
    return str(decoded)


def read_sheet(file: IO[bytes], notes: Notes) -> list[Row]:
    text = read_text(file, notes)
    sheet = max((ParsedSheet.of(text, separator) for separator in SEPARATORS), key=ParsedSheet.score)
    if not sheet.columns:
        raise unreadable("No row names the columns. Start with one such as “Title, Assignee, Priority”.")
    if sheet.fault:
        raise unreadable(sheet.fault)
    records = [(number, cells) for number, cells in sheet.records[sheet.start + 1 :] if cells != sheet.header]
    if len(records) > MAX_ROWS:
        raise TooLarge("csv_too_large", f"A CSV file can have at most {MAX_ROWS:,} tasks. Split it.")
    if not records:
        raise unreadable("There are no tasks below the row that names the columns.")
    note_unread(sheet, notes)
    return [
        Row(
            number,
            {name: unescaped(cells[place]) if place < len(cells) else "" for name, place in sheet.columns.items()},
            sheet.has_surplus(cells),
        )
        for number, cells in records
    ]


def note_unread(sheet: ParsedSheet, notes: Notes) -> None:
    for number, _ in sheet.records[: sheet.start]:
        notes.add(f"row {number}", "It is above the row that names the columns, and was skipped.")
    filled = {
        place for _, cells in sheet.records[sheet.start + 1 :] for place, text in enumerate(cells) if text.strip()
    }
    for place, name in enumerate(sheet.header):
        if place in filled and place not in sheet.columns.values():
            shown = f"“{excerpt(name.strip(), 60)}”" if name.strip() else place + 1
            notes.add(f"column {shown}", "Tasks have no such field, or another column gives it. It was skipped.")
