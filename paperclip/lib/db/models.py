import functools
from collections.abc import Collection
from typing import Any, ClassVar, Self

import pgtrigger
from django.db import models
from django.db.models.base import ModelState
from django.utils import timezone

from paperclip.lib.db import writing
from paperclip.lib.db.fields import new_id


def never_deleted() -> pgtrigger.Trigger:
    return pgtrigger.Protect(name="never_deleted", operation=pgtrigger.Delete)


def append_only() -> pgtrigger.Trigger:
    return pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete)


@functools.cache
def column_names(model: type[models.Model]) -> frozenset[str]:
    return frozenset(field.attname for field in model._meta.concrete_fields)


class Record(models.Model):
    """A row with an id that is safe to publish."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True


class Entity(Record):
    """A row that changes. It remembers what was loaded, so that only real changes are written."""

    updated_at = models.DateTimeField(default=timezone.now, editable=False)

    _stored: ClassVar[dict[str, Any]] = {}

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **kwargs)
        self._remember()

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any], **kwargs: Any) -> Self:
        """Without `__init__`, which sets each field through its descriptor and sends two signals."""
        row, state = cls.__new__(cls), ModelState()
        vars(state).update(kwargs, db=db, adding=False)
        stored = dict(zip(field_names, values, strict=True))
        vars(row).update(stored, _stored=stored, _state=state)
        return row

    def insert(self) -> None:
        writing.insert(self)
        self._remember()

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        super().refresh_from_db(*args, **kwargs)
        if kwargs.get("fields") is None:
            self._remember()

    def _remember(self) -> None:
        self.__dict__.pop("_stored", None)
        self.__dict__["_stored"] = self.__dict__.copy()

    def changes(self) -> dict[str, tuple[Any, Any]]:
        """Column name to (stored, current), for each value that differs from the stored one."""
        current, columns = self.__dict__, column_names(type(self))
        return {
            name: (stored, current[name])
            for name, stored in self._stored.items()
            if name in columns and current.get(name, stored) != stored
        }

    def stored(self, name: str) -> Any:
        """The value in the database, whatever has been set since. None for a new row."""
        return self._stored.get(name)

    def set(self, **values: Any) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    def save_changes(self) -> None:
        if changed := self.changes():
            self.updated_at = timezone.now()
            writing.update(self, tuple(changed | {"updated_at": None}))
            self._remember()
