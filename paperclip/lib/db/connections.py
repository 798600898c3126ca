from django.db import connection


def release_connection() -> None:
    """Return the connection to the pool, so that a run holds none while it waits."""
    if not connection.in_atomic_block:
        connection.close()
