"""Querysets that are turned into SQL once.

Compiling a queryset costs several times what PostgreSQL takes to answer it. The queries of a
heartbeat are still written with the ORM, but only their first call compiles them.
"""

import functools
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import psycopg.sql
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import Expression, Func, Lookup, QuerySet

M = TypeVar("M", bound=models.Model)


class Slot(Expression):
    """Stands for an argument while the queryset is compiled."""

    def __init__(self, position: int) -> None:
        super().__init__(output_field=models.Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", (self,)


class HiddenFromPlanner(Func):
    """Hides an argument from PostgreSQL's planner, which plans again on every call if it sees a rare value."""

    template = "(SELECT %(expressions)s)"


class AnyOf(Lookup[Any]):
    """Like `IN`, but the list is one parameter, so the SQL is the same for any length."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        (left, left_params), (right, right_params) = compiler.compile(self.lhs), compiler.compile(self.rhs)
        return f"{left} = ANY({right})", (*left_params, *right_params)


class RowReader:
    """Builds a model instance, and those that `select_related` joined to it, from a row."""

    def __init__(self, klass_info: dict[str, Any], select: Sequence[Any]) -> None:
        self.model = klass_info["model"]
        self.field: Any = klass_info.get("field")
        positions = klass_info["select_fields"]
        self.columns = slice(positions[0], positions[-1] + 1)
        self.names = [column.target.attname for column, *_ in select[self.columns]]
        self.related = [RowReader(info, select) for info in klass_info.get("related_klass_infos", [])]

    def read(self, row: Sequence[Any]) -> Any:
        instance = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.columns])
        for reader in self.related:
            if getattr(instance, reader.field.attname) is not None:
                reader.field.set_cached_value(instance, reader.read(row))
        return instance


def inline_constants(sql: str, params: Sequence[Any]) -> tuple[str, list[int]]:
    """Leave only the slots as parameters: a prepared plan can use a partial index only if it sees the constants."""
    remaining = iter(params)

    def fill(placeholder: re.Match[str]) -> str:
        if placeholder[0] == "%%" or isinstance(param := next(remaining), Slot):
            return placeholder[0]
        return psycopg.sql.quote(param).replace("%", "%%")

    return re.sub("%[s%]", fill, sql), [param.position for param in params if isinstance(param, Slot)]


class CompiledQuery:
    def __init__(self, queryset: QuerySet[Any]) -> None:
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.positions = inline_constants(*compiler.as_sql())
        select: Any = compiler.select
        self.reader = RowReader(compiler.klass_info, select)
        self.annotations = list(compiler.annotation_col_map.items())
        self.converters = [
            (position, converter, expression)
            for position, (converters, expression) in compiler.get_converters([s[0] for s in select]).items()
            for converter in converters
        ]

    def run(self, args: Sequence[Any]) -> list[Any]:
        connection = connections[DEFAULT_DB_ALIAS]
        with connection.cursor() as cursor:
            cursor.execute(self.sql, [args[position] for position in self.positions])
            return [self.build(list(row), connection) for row in cursor.fetchall()]

    def build(self, row: list[Any], connection: Any) -> Any:
        for position, converter, expression in self.converters:
            row[position] = converter(row[position], expression, connection)
        instance = self.reader.read(row)
        for name, position in self.annotations:
            setattr(instance, name, row[position])
        return instance


class compiled(Generic[M]):
    """Decorates a function that returns a queryset. Calling it gives the rows, as a list.

    The function sees placeholders, so it must not branch on its arguments or read the clock.
    Arguments reach PostgreSQL as they are: pass ids, not instances.
    """

    def __init__(self, build: Callable[..., QuerySet[M]]) -> None:
        self.build = build
        self.plan: CompiledQuery | None = None

    def __call__(self, *args: Any) -> list[M]:
        if self.plan is None:
            self.plan = CompiledQuery(self.build(*map(Slot, range(len(args)))))
        return self.plan.run(args)

    def first(self, *args: Any) -> M | None:
        return next(iter(self(*args)), None)


@functools.cache
def ids_lookup(model: type[M]) -> compiled[M]:
    return compiled(lambda ids: model._default_manager.filter(AnyOf(models.F("pk"), ids)).order_by())


def by_ids(model: type[M], ids: Sequence[uuid.UUID]) -> list[M]:
    """Return the rows that exist, in the order of `ids`."""
    found = {row.pk: row for row in ids_lookup(model)(list(ids))} if ids else {}
    return [found[pk] for pk in ids if pk in found]


@functools.cache
def id_lookup(model: type[M]) -> compiled[M]:
    """PostgreSQL plans a lookup by an array again on every call, but keeps the plan of this one."""
    return compiled(lambda pk: model._default_manager.filter(pk=pk).order_by())


def by_id(model: type[M], pk: uuid.UUID | None) -> M | None:
    row: M | None = id_lookup(model).first(pk) if pk else None
    return row


@contextmanager
def without_prepared_statements() -> Iterator[None]:
    """Turn off prepared statements. A list's best plan depends on filter values, which a generic plan ignores."""
    driver = connections[DEFAULT_DB_ALIAS].connection
    usual, driver.prepare_threshold = driver.prepare_threshold, None
    try:
        yield
    finally:
        driver.prepare_threshold = usual
