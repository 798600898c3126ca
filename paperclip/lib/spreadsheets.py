"""Writes CSV in which a spreadsheet cannot mistake text for a formula."""

import csv
import io
from datetime import datetime

# Spreadsheets in East Asian locales also start a formula at the full-width forms.
FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def safe_cell(value: str | list[str] | datetime | None) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    text = ", ".join(value) if isinstance(value, list) else value or ""
    # Text that has its own leading apostrophe gets one more, so that an import can tell the two cases apart.
    bare = text.lstrip("'")
    return f"'{text}" if bare.startswith(("\t", "\r")) or bare.lstrip().startswith(FORMULA_STARTS) else text


def as_csv(rows: list[list[str]]) -> str:
    # Every cell is quoted, or a spreadsheet that splits on semicolons could find a formula inside one.
    csv.writer(out := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    return out.getvalue()
