"""The class of the database connections in a worker's pool."""

from typing import Any, Self

import psycopg

TIMEOUTS = "SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '5s'"


class ConnectionWithTimeouts(psycopg.Connection[Any]):
    """Sets timeouts, so that a worker that freezes or is cut off in a transaction neither holds nor waits for locks."""

    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Self:
        # The timeouts are set by a query, because PgBouncer refuses them in libpq's startup `options`.
        connection = super().connect(conninfo, **options)
        try:
            connection.execute(TIMEOUTS, prepare=False)
        except BaseException:
            connection.close()
            raise
        return connection
