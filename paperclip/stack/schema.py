"""Whether this code and the database have had the same migrations."""

import functools
import pkgutil
from dataclasses import dataclass
from pathlib import Path

from django.apps import apps
from django.db import connection


@functools.cache
def known_migrations() -> frozenset[str]:
    # Migrations are listed by file name, because importing them would use memory in each web process.
    return frozenset(
        f"{app.label}.{module.name}"
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    )


def has_table(name: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s) IS NOT NULL", [name])
        return bool(cursor.fetchone()[0])


def applied_migrations() -> frozenset[str]:
    if not has_table("django_migrations"):
        return frozenset()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app || '.' || name FROM django_migrations")
        return frozenset(name for (name,) in cursor.fetchall())


@dataclass(frozen=True)
class Drift:
    pending: list[str]
    unknown: list[str]

    @property
    def problem(self) -> str | None:
        if self.unknown:
            return (
                f"This Paperclip is older than its database, which has migration {self.unknown[0]}; "
                "upgrade Paperclip, or restore a backup from before the upgrade."
            )
        if self.pending:
            return (
                f"This Paperclip is newer than its database, which lacks migration {self.pending[0]}; "
                "start Paperclip again to apply it."
            )
        return None


def drift() -> Drift:
    applied = applied_migrations()
    return Drift(sorted(known_migrations() - applied), sorted(applied - known_migrations()))
