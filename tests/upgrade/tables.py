"""Every row of a database, read by plain SQL, and what a later reading has lost of it."""

import json
from collections.abc import Callable
from dataclasses import dataclass

# It runs in either version's shell, which finds the database whether or not a server is running.
DUMP = """
import json
from django.db import connection
tables = {}
with connection.cursor() as cursor:
    for name in connection.introspection.table_names(cursor):
        key = connection.introspection.get_primary_key_column(cursor, name)
        cursor.execute(f'SELECT "{key}"::text, to_jsonb(whole)::text FROM "{name}" AS whole')
        tables[name] = {key: json.loads(row) for key, row in cursor.fetchall()}
print(json.dumps(tables))
"""


@dataclass(frozen=True)
class Change:
    """A column that a migration renames, drops or rewrites."""

    table: str
    column: str
    last_release: int  # The last release that stored it in the old way.
    reason: str
    old_value: Callable | None  # It is given the present row. None says that the value is given up.


# A new column needs no entry.
CHANGES = [
    Change(
        "tasks_task",
        "blocked_run_id",
        1,
        "On a task that is ready, that run is in context_used_run_id.",
        lambda row: row["context_used_run_id" if row["ready"] else "blocked_run_id"],
    ),
]


def dump(instance):
    """The rows of each table, by primary key."""
    result = instance.manage("shell", "--verbosity", "0", "--command", DUMP)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def lost_rows(release, before, after, changes=CHANGES):
    """A line for each row that is gone, and for each value that is gone or different."""
    changed = {(one.table, one.column): one.old_value for one in changes if release.number <= one.last_release}
    for table, rows in before.items():
        for key, row in rows.items():
            if (present := after.get(table, {}).get(key)) is None:
                yield f"{table} {key} is gone"
                continue
            for column, value in row.items():
                if (table, column) in changed:
                    old_value = changed[table, column]
                    found = old_value(present) if old_value else value
                else:
                    found = present.get(column, "no such column")
                if found != value:
                    yield f"{table} {key}: {column} was {value!r}, and is {found!r}"
