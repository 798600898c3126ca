"""Two ways to fill a page of a long ordered list that a costly test thins out.

Walking the list in order is quick if many rows pass. Fetching all that pass, and sorting them, is quick if few do.
PostgreSQL cannot estimate these tests, so the callers choose. Either way gives the same rows.
"""

import math
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet, Subquery, Value
from django.db.models.lookups import IsNull


def exists_per_row(rows: QuerySet[Any]) -> Q:
    """`Exists`, for a walk. Under an OR, PostgreSQL may answer that one by first listing every row there is."""
    return Q(IsNull(Subquery(rows.values(one=Value(1))[:1]), False))


def has_many_matches(passing: QuerySet[Any], wanted: int) -> bool:
    """Would a walk find `wanted` of them in fewer rows than the fetch reads? It counts only that far."""
    with connection.cursor() as cursor:
        table = passing.model._meta.db_table
        cursor.execute("SELECT greatest(reltuples, 0) FROM pg_class WHERE oid = %s::regclass", [table])
        [total] = cursor.fetchone()
    break_even = math.isqrt(wanted * int(total))
    return bool(passing.values_list("pk")[break_even : break_even + 1])
