"""Django reads each timestamp with a regular expression, several times slower than the standard library does."""

from datetime import UTC, datetime
from typing import Any

from psycopg.abc import Buffer
from psycopg.adapt import Loader


class UtcLoader(Loader):
    timezone = UTC  # Django keeps a loader that agrees with its connection

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))


def read_times_quickly(connection: Any, **details: Any) -> None:
    connection.connection.adapters.register_loader("timestamptz", UtcLoader)
