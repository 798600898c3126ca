"""Things to do with rows. Each is a button above its list, and on the page of a row that it applies to."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import QuerySet

from agents.actor import Actor
from agents.admin_base.forms import fingerprint, state_of
from agents.db.locking import in_transaction, lock_company
from agents.errors import Refusal

MOST_ROWS = 500


class Confirmation(forms.Form):
    """The options of a field named `choice` become the page's buttons, so that choosing also confirms."""

    def __init__(self, rows: Sequence[Any], data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.prepare(rows)

    def prepare(self, rows: Sequence[Any]) -> None:
        """Fill in choices that depend on the rows."""


@dataclass(frozen=True)
class Operation:
    name: str
    label: str
    done: str  # completes “3 tasks …”
    run: Callable[..., object]  # takes the actor, the row and the form's values
    applies: Callable[[Any], bool] = lambda row: True
    form: type[Confirmation] | None = None  # without one, it runs at once
    explanation: str = ""
    # With these, the rows change together or not at all, and only if these columns are as the person saw them.
    watched: tuple[str, ...] = ()
    in_list: bool = True
    on_page: bool = True
    is_drastic: bool = False

    def seen(self, row: Any) -> str:
        return fingerprint(state_of(row, self.watched))


class Refused(Exception):
    def __init__(self, reasons: list[str]) -> None:
        self.reasons = reasons


def run_each(operation: Operation, actor: Actor, rows: Sequence[Any], values: dict[str, Any]) -> list[str]:
    """Returns the reasons for which rows were refused."""
    reasons = []
    for row in rows:
        try:
            operation.run(actor, row, **values)
        except Refusal as refusal:
            reasons.append(f"{row}: {refusal.message}")
    return reasons


def lock_companies(rows: Sequence[Any]) -> None:
    """Before a transaction locks more than one of these rows."""
    for company_id in sorted({row.company_id for row in rows}):
        lock_company(company_id)


@in_transaction
def run_together(
    operation: Operation, actor: Actor, rows: QuerySet[Any], seen: dict[uuid.UUID, str], values: dict[str, Any]
) -> None:
    lock_companies(list(rows.all()))
    locked = list(rows.select_for_update(no_key=True, of=("self",)).order_by("pk"))
    stale = [row for row in locked if operation.seen(row) != seen[row.pk]]
    reasons = [f"{row} has changed since you chose it. Look at it below, and confirm again." for row in stale]
    if reasons := reasons or run_each(operation, actor, locked, values):
        raise Refused(reasons)
