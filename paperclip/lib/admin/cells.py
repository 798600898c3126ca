"""Formats times, badges and links for the cells of admin lists."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.contrib import admin
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

NOTHING = "\N{EN DASH}"


def when(moment: datetime | None) -> str:
    if moment is None:
        return NOTHING
    now = timezone.now()
    span = timesince(min(moment, now), max(moment, now), depth=1)
    if abs(now - moment) < timedelta(minutes=1):
        text = "just now" if moment <= now else "in a moment"
    else:
        text = f"{span} ago" if moment <= now else f"in {span}"
    exact = f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, text)


def time_column(column: str, label: str, *, sortable: bool = True) -> Any:
    """Return a column that shows a time. Assign it to an attribute of an admin class."""

    def cell(model_admin: Any, row: Any) -> str:
        return when(getattr(row, column))

    return admin.display(description=label, ordering=column if sortable else None)(cell)


def badge(status: str, label: str) -> str:
    return format_html('<span class="badge is-{}">{}</span>', status, label)


def link(address: str, text: object) -> str:
    return format_html('<a href="{}">{}</a>', address, text)


def list_url(name: str, **query: object) -> str:
    """Return the URL of an admin list. It takes a name such as `tasks_task`, so no higher layer is imported."""
    return reverse(f"admin:{name}_changelist", query={key: str(value) for key, value in query.items()})
