"""Helps to choose between two ways of filling a page of a long ordered list that has an expensive filter.

Testing rows in order is quick if many rows match. Fetching all matches and sorting them is quick if few do.
PostgreSQL cannot estimate these filters, so the callers choose. Both ways give the same rows.
"""

import math
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet, Subquery, Value
from django.db.models.lookups import IsNull


def exists_per_row(rows: QuerySet[Any]) -> Q:
    """Like `Exists`, but PostgreSQL runs it once for each row. Under an OR, `Exists` may first list every row."""
    return Q(IsNull(Subquery(rows.values(one=Value(1))[:1]), False))


def has_many_matches(passing: QuerySet[Any], wanted: int) -> bool:
    """Return whether testing rows in order finds `wanted` matches sooner than fetching all. It counts only that far."""
    with connection.cursor() as cursor:
        table = passing.model._meta.db_table
        cursor.execute("SELECT greatest(reltuples, 0) FROM pg_class WHERE oid = %s::regclass", [table])
        [total] = cursor.fetchone()
    break_even = math.isqrt(wanted * int(total))
    return bool(passing.values_list("pk")[break_even : break_even + 1])
