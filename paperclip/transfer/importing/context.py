"""One import in progress: what has been made so far, and lenient reading that reports what it drops."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from django.contrib.auth.models import User
from rest_framework.exceptions import ValidationError

from agents.actor import Actor
from agents.models import Agent
from agents.queries import board_of
from goals.models import Goal, Project
from paperclip.lib.errors import Refusal
from paperclip.lib.progress import Progress, no_progress
from paperclip.lib.rest.exceptions import flatten_errors
from paperclip.lib.rest.serializers import ApiSerializer, parse, shared_serializer
from paperclip.lib.text import excerpt
from paperclip.transfer.packages.entries import Entry, Index, Package, is_empty, present
from paperclip.transfer.report import Notes, Report

T = TypeVar("T")
PARTS = ("agents", "projects", "issues", "skills")


@dataclass(frozen=True)
class ImportOptions:
    name: str = ""
    parts: frozenset[str] = frozenset(PARTS)
    secret_values: dict[str, str] = field(default_factory=dict, repr=False)
    is_preview: bool = False
    progress: Progress = no_progress


def validated_fields(
    notes: Notes, entry: Entry, serializer: type[ApiSerializer], values: dict[str, Any]
) -> dict[str, Any]:
    """The values as the API would take them. Text that is too long is cut, and any other bad value is left out."""
    fields = shared_serializer(serializer, True).fields
    values = present(values)
    for name, value in values.items():
        longest = getattr(fields.get(name), "max_length", None)
        if isinstance(value, str) and longest and len(value) > longest and name not in ("url", "command"):
            values[name] = excerpt(value, longest)
            notes.add(str(entry), f"“{name}” was cut to {longest:,} characters.")
    while True:
        try:
            return parse(serializer, values, partial=True)
        except ValidationError as error:
            problem = next(flatten_errors(error.detail))
            notes.add(str(entry), f"“{problem['path'][0]}” was left out. {problem['message']}")
            del values[problem["path"][0]]


class ImportContext:
    def __init__(
        self, actor: Actor, package: Package, options: ImportOptions, report: Report, stored: list[str]
    ) -> None:
        self.actor, self.package, self.options, self.report = actor, package, options, report
        self.company, self.counts = report.company, report.counts
        self.stored = stored  # files in storage, which a rollback does not remove
        self.agents: Index[Agent] = Index(package.entries["agent"])
        self.projects: Index[Project] = Index(package.entries["project"])
        self.goals: Index[Goal] = Index(package.entries["goal"])
        self.task_ids: Index[uuid.UUID] = Index(package.entries["task"])

    @property
    def owner(self) -> dict[str, Any]:
        """The first arguments of a service that creates something."""
        return {"actor": self.actor, "company_id": self.company.id}

    @cached_property
    def people(self) -> dict[str, User]:
        """The Board members that the import may name, by username. Only a superuser may import under another's name."""
        board = board_of(self.company.id)
        user = self.actor.user
        return {one.username: one for one in board if user is None or user.is_superuser or one == user}

    def note(self, subject: object, message: str) -> None:
        self.report.notes.add(str(subject), message)

    def validated_fields(
        self, entry: Entry, serializer: type[ApiSerializer], values: dict[str, Any], **defaults: Any
    ) -> dict[str, Any]:
        return defaults | validated_fields(self.report.notes, entry, serializer, values)

    def find(self, index: Index[T], entry: Entry, what: str, ref: Any) -> T | None:
        row = None if is_empty(ref) else index.row(ref, entry)
        if row is None and not is_empty(ref):
            self.note(entry, f"Its {what} “{excerpt(str(ref), 100)}” is not in this import, and was left out.")
        return row

    def id_of(self, index: Index[Any], entry: Entry, *names: str) -> uuid.UUID | None:
        """The id of what the entry names under one of these keys."""
        row = self.find(index, entry, names[0], entry.take(*names))
        return getattr(row, "id", row)

    def note_unread(self, entry: Entry, within: str = "") -> None:
        """Add a note for each value of the entry that the import has not read."""
        for name, value in entry.values.items():
            if not is_empty(value):
                self.note(entry, f"“{within}{name}” was not carried over.")

    @contextmanager
    def noting_refusal(self, entry: Entry, what: str) -> Iterator[None]:
        """Turn a refusal into a note. Wrap only one service call, which makes its checks before it writes."""
        try:
            yield
        except Refusal as refusal:
            self.note(entry, f"{what} was left out. {refusal.message}")
