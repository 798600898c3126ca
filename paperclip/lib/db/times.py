"""Reads timestamps with the standard library. Django's regular expression costs a heartbeat 6% more Python time."""

from datetime import UTC, datetime
from typing import Any

from psycopg.abc import Buffer
from psycopg.adapt import Loader


class UtcLoader(Loader):
    timezone = UTC  # Django replaces a loader whose zone differs from its connection's.

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))


def read_times_quickly(connection: Any, **details: Any) -> None:
    connection.connection.adapters.register_loader("timestamptz", UtcLoader)
