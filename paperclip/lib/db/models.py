"""The abstract base models, and the triggers that protect rows from changes."""

import functools
import pickle
from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Self

import pgtrigger
from django.contrib.postgres.fields import ArrayField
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


@functools.cache
def columns_of_kind(model: type[models.Model], kind: type[Any]) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.concrete_fields if isinstance(field, kind))


@functools.cache
def attribute_names(model: type[models.Model]) -> frozenset[str]:
    return frozenset(dir(model))


def detach(model: type[models.Model], values: dict[str, Any]) -> None:
    """Replace the arrays and the JSON among these values with copies, so that a change in place can be seen."""
    for name in columns_of_kind(model, ArrayField):
        if type(items := values.get(name)) is list:
            values[name] = items.copy()
    for name in columns_of_kind(model, models.JSONField):
        if (data := values.get(name)) is not None:
            # Every loaded row pays for this, and `copy.deepcopy` takes several times as long.
            values[name] = {} if data == {} else pickle.loads(pickle.dumps(data))


def differs(old: Any, new: Any) -> bool:
    """Compares as JSON does, where `true` is not 1."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() != new.keys() or any(differs(item, new[key]) for key, item in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new) or any(map(differs, old, new))
    return bool(old != new) or isinstance(old, bool) != isinstance(new, bool)


def is_plain_unique(constraint: models.BaseConstraint) -> bool:
    return isinstance(constraint, models.UniqueConstraint) and bool(constraint.fields) and not constraint.condition


class Record(models.Model):
    """A row with an id that is safe to publish."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def get_constraints(self) -> list[Any]:
        """Let a model form check only the constraints that Django can put in words.

        It would report any other by its name in the database, and the service refuses those cases anyway.
        """
        return [(model, list(filter(is_plain_unique, constraints))) for model, constraints in super().get_constraints()]


class Entity(Record):
    """A row that changes. It remembers what the database holds, so that only real changes are written."""

    updated_at = models.DateTimeField(default=timezone.now, editable=False)

    # Maps each column to its stored value. It is replaced and never changed in place, because copies of a row share it.
    _stored: ClassVar[dict[str, Any]] = {}

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **kwargs)
        self._remember(self._columns(kwargs.get("update_fields")))

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any], **kwargs: Any) -> Self:
        """Skips `__init__`, which would set each field through its descriptor and send two signals."""
        row, state = cls.__new__(cls), ModelState()
        vars(state).update(kwargs, db=db, adding=False)
        stored = dict(zip(field_names, values, strict=True))
        vars(row).update(stored, _stored=stored, _state=state)
        detach(cls, stored)
        return row

    def insert(self) -> None:
        writing.insert(self)
        self._remember(column_names(type(self)))

    def refresh_from_db(self, using: str | None = None, fields: Iterable[str] | None = None, **kwargs: Any) -> None:  # type: ignore[override]
        fields = None if fields is None else list(fields)
        super().refresh_from_db(using, fields, **kwargs)
        self._remember(self._columns(fields))

    def _columns(self, fields: Iterable[str] | None) -> Collection[str]:
        """Return the columns that Django's `fields` argument names. That argument may give a relation by its name."""
        own = column_names(type(self))
        return own if fields is None else own & {name for field in fields for name in (field, f"{field}_id")}

    def _remember(self, columns: Iterable[str]) -> None:
        current = vars(self)
        saved = {name: current[name] for name in columns if name in current}
        detach(type(self), saved)
        current["_stored"] = self._stored | saved

    def _fetch_stored(self, columns: Collection[str]) -> None:
        """Reads columns that `only` or `defer` left out, without touching what has been set since."""
        vars(self)["_stored"] = self._stored | type(self)._base_manager.values(*columns).get(pk=self.pk)

    def changes(self) -> dict[str, tuple[Any, Any]]:
        """Maps each changed column to its stored and its current value. A new row has no changes."""
        if self._state.adding:
            return {}
        current, model = vars(self), type(self)
        if unknown := (current.keys() - self._stored.keys()) & column_names(model):
            self._fetch_stored(unknown)
        stored = self._stored
        changed = {name: (old, current[name]) for name, old in stored.items() if current.get(name, old) != old}
        for name in columns_of_kind(model, models.JSONField):
            if current.get(name) is not None and differs(stored[name], current[name]):
                changed[name] = (stored[name], current[name])
        return changed

    def stored(self, name: str) -> Any:
        """Return the value in the database, ignoring unsaved changes. It is None for a new row."""
        if name not in self._stored and not self._state.adding:
            self._fetch_stored([name])
        return self._stored.get(name)

    def set(self, **values: Any) -> None:
        known = attribute_names(type(self))
        for name, value in values.items():
            if name not in known:
                raise AttributeError(f"{type(self).__name__} has no field “{name}”, so its value would not be saved.")
            setattr(self, name, value)

    def save_changes(self) -> None:
        """Writes every column that differs from the database, or raises. It drops no change."""
        if self._state.adding:
            raise ValueError(f"This {self._meta.verbose_name} is not stored yet, so it must be inserted.")
        if not (changed := self.changes()):
            return
        if "id" in changed:
            raise ValueError("The id of a stored row cannot change.")
        if "updated_at" not in changed:
            self.updated_at = timezone.now()
        columns = tuple(changed | {"updated_at": None})
        if computed := [name for name, (_, new) in changed.items() if hasattr(new, "resolve_expression")]:
            self.save(update_fields=columns)
            self.refresh_from_db(fields=computed)
            return
        writing.update(self, columns)
        self._remember(columns)
