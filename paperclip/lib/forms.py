"""What admin and dashboard forms share: detecting edits and stale values, and a field for dollars."""

import json
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import Model, QuerySet
from django.utils.crypto import salted_hmac


def fingerprint(value: Any) -> str:
    """Return a short hash of the value. It is keyed, because it is sent to the browser and the value may be secret."""
    return salted_hmac(__name__, json.dumps(value, sort_keys=True, default=str), algorithm="sha256").hexdigest()[:16]


def state_of(row: Model, columns: Iterable[str]) -> dict[str, Any]:
    return {column: getattr(row, column) for column in columns}


def comparable_value(value: Any, *, multiline: bool = False) -> Any:
    """Normalise a value, so that a stored one equals what a browser sends back for an untouched field."""
    if isinstance(value, list | QuerySet):
        return sorted(map(comparable_value, value))
    if isinstance(value, dict):
        return value or ""
    if isinstance(value, Decimal):
        value = value.normalize()
    text = "" if value is None else str(value.pk if isinstance(value, Model) else value)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\n" if multiline else "").strip()


def field_version(value: Any, state: dict[str, Any], *, multiline: bool = False) -> list[str]:
    """Return the fingerprints of what a field showed and of the stored values behind it."""
    return [fingerprint(comparable_value(value, multiline=multiline)), fingerprint(state)]


class Dollars(forms.DecimalField):
    """A spending limit in dollars. The model stores it in millionths of a dollar."""

    def __init__(self, *, label: str, help_text: str = "In US dollars. Empty or 0 means no limit.") -> None:
        super().__init__(
            label=label, help_text=help_text, min_value=0, max_value=10**10, decimal_places=2, required=False
        )
