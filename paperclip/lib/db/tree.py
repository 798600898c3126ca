"""The base model of the org chart, the goal tree and subtasks. Each row stores the ids of its ancestors."""

import uuid
from typing import ClassVar, Self

from django.db.models import Max, QuerySet
from django.db.models.expressions import RawSQL

from paperclip.lib.db.compiled import by_ids
from paperclip.lib.db.fields import IdList
from paperclip.lib.db.models import Entity
from paperclip.lib.errors import Invalid

MAX_DEPTH = 64


class TreeNode(Entity):
    PARENT: ClassVar[str] = "parent"

    ancestor_ids = IdList(help_text="Root first.")

    class Meta:
        abstract = True

    @property
    def path(self) -> list[uuid.UUID]:
        return [*self.ancestor_ids, self.id]

    def is_above(self, other: Self | None) -> bool:
        return other is not None and self.id in other.ancestor_ids

    def includes(self, other: Self | None) -> bool:
        return other is not None and (other.id == self.id or self.is_above(other))

    def ancestors(self) -> list[Self]:
        """Return the ancestors, nearest first."""
        return by_ids(type(self), self.ancestor_ids[::-1])

    def descendants(self) -> QuerySet[Self]:
        has_parent = {f"{self.PARENT}__isnull": False}  # lets PostgreSQL use a partial index
        return type(self)._default_manager.filter(ancestor_ids__contains=[self.id], **has_parent)

    def place_under(self, parent: Self | None) -> None:
        """Move this subtree. The caller takes the company's lock before it reads `parent`, and saves this row."""
        if self.includes(parent):
            raise Invalid("cycle", f"“{self}” cannot be placed under itself or anything below it.")
        old, new = self.ancestor_ids, parent.path if parent else []
        deepest = 0 if self._state.adding else self.descendants().aggregate(depth=Max("ancestor_ids__len"))["depth"]
        if (deepest or len(old)) - len(old) + len(new) >= MAX_DEPTH:
            raise Invalid("too_deep", f"A tree can be at most {MAX_DEPTH} levels deep. Choose a higher parent.")
        if deepest:
            self.descendants().update(ancestor_ids=RawSQL("%s::uuid[] || ancestor_ids[%s::int:]", [new, len(old) + 1]))
        self.set(**{self.PARENT: parent, "ancestor_ids": new})
