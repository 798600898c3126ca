"""A button. One class declares it for the pages and the admin, and for one row or many."""

import uuid
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from django.contrib import messages
from django.contrib.admin.utils import model_ngettext
from django.db import transaction
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.text import get_text_list

from agents.forms.base import ServiceForm, fingerprint
from agents.forms.viewer import BaseViewer
from agents.models import Company, MemberRole
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Conflict, Invalid, NotFound, Refusal
from paperclip.lib.forms import Choices, Prose
from paperclip.lib.text import as_uuid

MAX_ROWS, MAX_REASONS = 500, 10


class Unchanged(str):
    """What `run` says about a row that it did not need to change."""


def targets_of(posted: QueryDict) -> dict[uuid.UUID, list[str]]:
    """Return the versions that were posted for each row's id. One value may hold several targets."""
    targets = (target.split(".") for targets in posted.getlist("target") for target in targets.split())
    return {pk: versions for ref, *versions in targets if (pk := as_uuid(ref))}


class Action(ServiceForm):
    """`do` names the action and any chosen value, as in `move:done`. Each `target` is a row's id and versions."""

    by_name: ClassVar[dict[str, type["Action"]]] = {}
    name: ClassVar[str]
    model: ClassVar[Any]
    label: ClassVar[str]
    done: ClassVar[str] = ""  # The message. `{}` becomes the row, or a count such as “3 tasks”.
    role: ClassVar[MemberRole] = MemberRole.MEMBER
    watched: ClassVar[Sequence[str]] = []  # The keys of `state` that must not have changed since they were shown.
    note: ClassVar[str] = ""  # With a note or a prompt, the button asks before it acts.
    prompt: ClassVar[str] = ""
    is_drastic: ClassVar[bool] = False
    symbol: ClassVar[str] = ""

    comment = Prose()

    secret = ""  # It is shown once, in the reply.
    shows_result = False  # Whether the reply shows a result instead of redirecting.
    is_shown = False  # Whether the page has shown the error next to the action's form.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "name" in vars(cls):
            assert cls.name not in Action.by_name, f"Two actions are named {cls.name}."
            Action.by_name[cls.name] = cls

    def __init__(self, viewer: BaseViewer) -> None:
        super().__init__(viewer.request)
        self.viewer, posted = viewer, viewer.request.POST
        self.value = posted.get("do", "").partition(":")[2]
        self.seen = targets_of(posted)
        self.data = data = posted.copy()
        # Where one form has several buttons, each has its own comment, so that none sends another's.
        data["comment"] = posted.get(f"{self.name}-comment", posted.get("comment", ""))

    @classmethod
    def state(cls, row: Any) -> dict[str, Any]:
        """Return what the person is shown of the row, under the names that a refusal uses."""
        return {}

    @classmethod
    def describe(cls, row: Any) -> str:
        """Return the row's present state in words."""
        return ""

    @classmethod
    def target(cls, row: Any) -> str:
        return ".".join([str(row.pk), *map(fingerprint, cls.state(row).values())])

    @classmethod
    def company_id(cls, viewer: BaseViewer, row: Any) -> uuid.UUID:
        company_id: uuid.UUID = row.company_id
        return company_id

    @classmethod
    def role_for(cls, row: Any) -> MemberRole:
        return cls.role

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Any) -> bool:
        return True

    @classmethod
    def is_offered(cls, viewer: BaseViewer, row: Any) -> bool:
        return viewer.actor.has_role(cls.company_id(viewer, row), cls.role_for(row)) and cls.applies(viewer, row)

    @classmethod
    def choices(cls, viewer: BaseViewer, rows: Sequence[Any]) -> Choices | None:
        """Return the values to choose from, if the action takes one."""
        return None

    def run(self, row: Any) -> object:
        """Call the service. A returned text replaces `done` when there is one row."""
        raise NotImplementedError

    def queryset(self) -> QuerySet[Any]:
        column = "id" if self.model is Company else "company_id"
        return self.actor.scope(self.model._default_manager.order_by("pk"), column)

    @cached_property
    def rows(self) -> list[Any]:
        return list(self.queryset().filter(pk__in=list(self.seen)[: MAX_ROWS + 1]))

    def lock(self) -> None:
        """Take each company's lock, as a transaction must before it locks several rows, and read the rows again."""
        for company_id in sorted({self.company_id(self.viewer, row) for row in self.rows}):
            lock_company(company_id)
        del self.rows

    def counted(self, rows: Sequence[Any]) -> str:
        return str(rows[0]) if len(self.rows) == 1 else f"{len(rows)} {model_ngettext(self.model, len(rows))}"

    def check_selection(self) -> None:
        if len(self.seen) > MAX_ROWS:
            raise Invalid("too_many", f"Choose at most {MAX_ROWS} {model_ngettext(self.model, MAX_ROWS)} at a time.")
        if not self.seen:
            raise Invalid("nothing_selected", f"Select some {model_ngettext(self.model, 2)} first.")
        if len(self.rows) < len(self.seen):
            raise NotFound(str(self.model._meta.verbose_name))
        for row in self.rows:
            self.actor.require_role(self.company_id(self.viewer, row), self.role_for(row), "do that")

    def check_unchanged(self) -> None:
        differences = []
        for row in self.rows if self.watched else ():
            state = self.state(row)
            seen = dict(zip(state, self.seen[row.pk], strict=False))
            if names := [name for name in self.watched if seen.get(name) != fingerprint(state[name])]:
                changed = get_text_list([*names], "and")
                differences.append(f"The {changed} of {row} changed after you looked. Now: {self.describe(row)}")
        if differences:
            raise Conflict("stale", f"Nothing was done. {first_of(differences)}")

    def perform(self) -> None:
        self.check_selection()
        self.check_unchanged()
        choices = self.choices(self.viewer, self.rows)
        if choices is not None and self.value not in dict(choices):
            raise Invalid("unknown_choice", "That cannot be chosen now. Choose from the list.")
        outcomes = {row: self.outcome(row) for row in self.rows}
        refusals = [outcome.message for outcome in outcomes.values() if isinstance(outcome, Refusal)]
        if len(refusals) == len(self.rows):
            raise Invalid("refused", "Nothing was done. " * (len(refusals) > 1) + first_of(refusals))
        unchanged = [outcome for outcome in outcomes.values() if isinstance(outcome, Unchanged)]
        changed = [row for row, outcome in outcomes.items() if not isinstance(outcome, Refusal | Unchanged)]
        own = outcomes[self.rows[0]] if len(outcomes) == 1 else None
        if changed and (message := own if isinstance(own, str) else self.done.format(self.counted(changed))):
            messages.success(self.request, message)
        if left_out := [*refusals, *unchanged]:
            count = f"Left out {self.counted(left_out)}. " * (len(outcomes) > 1)
            messages.warning(self.request, count + first_of(left_out))

    def outcome(self, row: Any) -> object:
        """Run the action on one row. A refusal undoes only that row's changes, and is returned."""
        if not self.applies(self.viewer, row):
            return Conflict("not_now", f"“{self.label}” does not apply to {row} now. {self.describe(row)}".strip())
        try:
            return self.run(row) if self.is_slow else transaction.atomic(self.run)(row)
        except Refusal as refusal:
            return Invalid(refusal.code, f"{row}: {refusal.message}") if len(self.rows) > 1 else refusal

    @property
    def problem(self) -> str:
        return " ".join(
            str(error) if name == "__all__" else f"{self[name].label}: {error}"
            for name, errors in self.errors.items()
            for error in errors
        )


def first_of(reasons: Sequence[str]) -> str:
    more = len(reasons) - MAX_REASONS
    return " ".join([*reasons[:MAX_REASONS], *[f"And {more} more."] * (more > 0)])
