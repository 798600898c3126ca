"""The connections in a worker's pool."""

from typing import Any, Self

import psycopg

TIMEOUTS = "SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '5s'"


class ConnectionWithTimeouts(psycopg.Connection[Any]):
    """A worker that freezes or is cut off inside a transaction must not keep locks, nor its place in line for one."""

    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Self:
        # Not as libpq's startup `options`, which PgBouncer refuses.
        connection = super().connect(conninfo, **options)
        try:
            connection.execute(TIMEOUTS, prepare=False)
        except BaseException:
            connection.close()
            raise
        return connection
