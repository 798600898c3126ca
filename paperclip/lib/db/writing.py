"""INSERT and UPDATE statements whose SQL is built only once, for the rows that a heartbeat writes.

`Model.save` builds and compiles a query on every call. These send no signals, and take plain values only.
"""

import functools
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import DEFAULT_DB_ALIAS, connections, models

Fields = list[Any]


def columns(fields: Fields, suffix: str = "") -> str:
    return ", ".join(f'"{field.column}"{suffix}' for field in fields)


@functools.cache
def insert_statement(model: type[models.Model]) -> tuple[str, Fields, Fields]:
    """Return the SQL, the fields that it takes, and the fields that PostgreSQL fills in."""
    meta = model._meta
    filled: Fields = [field for field in meta.concrete_fields if field.generated or field is meta.auto_field]
    given: Fields = [field for field in meta.concrete_fields if field not in filled]
    sql = f'INSERT INTO "{meta.db_table}" ({columns(given)}) VALUES ({", ".join(["%s"] * len(given))})'
    return f"{sql} RETURNING {columns(filled)}" if filled else sql, given, filled


@functools.lru_cache(maxsize=1000)
def update_statement(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, Fields]:
    meta = model._meta
    given: Fields = [meta.get_field(name) for name in names]
    return f'UPDATE "{meta.db_table}" SET {columns(given, " = %s")} WHERE {columns([meta.pk], " = %s")}', given


def values_of(row: models.Model, fields: Fields, *, adding: bool) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    return [field.get_db_prep_save(field.pre_save(row, adding), connection) for field in fields]


def insert(row: models.Model) -> None:
    sql, given, filled = insert_statement(type(row))
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, values_of(row, given, adding=True))
        for field, value in zip(filled, cursor.fetchone() if filled else (), strict=True):
            setattr(row, field.attname, value)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(row: models.Model, names: tuple[str, ...]) -> None:
    sql, given = update_statement(type(row), names)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, [*values_of(row, given, adding=False), row.pk])
        if not cursor.rowcount:
            raise ObjectDoesNotExist(f"{row._meta.verbose_name} {row.pk} is gone.")
