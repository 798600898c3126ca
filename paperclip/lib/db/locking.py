"""Transactions, and the order of locks: the company's advisory lock, then the agent, the run and tasks.

A transaction may lock one task freely. To lock a second, or to edit a tree or a dependency, it
calls `lock_company` first. So whoever waits for a task holds no other, or is the only one in the
company that does, and no two transactions can wait for each other.
"""

import functools
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from django.db import connection, models, transaction

from paperclip.lib.db.compiled import compiled
from paperclip.lib.errors import NotFound

M = TypeVar("M", bound=models.Model)
P = ParamSpec("P")
R = TypeVar("R")

held_companies: ContextVar[set[uuid.UUID] | None] = ContextVar("held_companies", default=None)


class CompanyLockBusy(Exception):
    def __init__(self, company_id: uuid.UUID) -> None:
        self.company_id = company_id


def advisory_lock(name: object, *, wait: bool = True, shared: bool = False) -> bool:
    """Take a lock that lasts until the transaction ends."""
    function = ("pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock") + ("_shared" if shared else "")
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtextextended(%s, 0))", [str(name)])
        return wait or cursor.fetchone() == (True,)


@contextmanager
def session_lock(name: object) -> Iterator[None]:
    """Hold a lock across transactions. PostgreSQL releases it if the process dies."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [str(name)])
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [str(name)])


def lock_company(company_id: uuid.UUID) -> None:
    """Take the company's lock. This can be called at any point inside `in_transaction`.

    Waiting here with rows locked would break the lock order. So if another transaction has the lock,
    this one is rolled back and starts again with this lock first.
    """
    held = held_companies.get()
    assert held is not None, "lock_company belongs inside in_transaction"
    if company_id not in held:
        if not advisory_lock(company_id, wait=False):
            raise CompanyLockBusy(company_id)
        held.add(company_id)


def lock_company_shared(company_id: uuid.UUID) -> None:
    """Take the company's lock in shared mode, so that no agent is terminated until this transaction commits."""
    if company_id not in (held_companies.get() or ()) and not advisory_lock(company_id, wait=False, shared=True):
        raise CompanyLockBusy(company_id)


def in_transaction(function: Callable[P, R]) -> Callable[P, R]:
    """Run as one transaction, or as part of the caller's. It may be run twice: see `lock_company`."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        if held_companies.get() is not None:
            return function(*args, **kwargs)
        needed: set[uuid.UUID] = set()
        while True:
            token = held_companies.set(set(needed))
            try:
                with transaction.atomic():
                    for company_id in sorted(needed):
                        advisory_lock(company_id)
                    result = function(*args, **kwargs)
                    # Callbacks that run on commit must start their own transactions.
                    held_companies.set(None)
                    return result
            except CompanyLockBusy as contended:
                needed.add(contended.company_id)
            finally:
                held_companies.reset(token)

    return run


@functools.cache
def row_lock(model: type[M]) -> compiled[M]:
    # NO KEY: inserting a row that refers to this one must not wait for it.
    return compiled(lambda pk: model._default_manager.select_for_update(no_key=True, of=("self",)).filter(pk=pk))


def lock_row(model: type[M], pk: uuid.UUID) -> M:
    row: M | None = row_lock(model).first(pk)
    if row is None:
        raise NotFound(str(model._meta.verbose_name))
    return row
