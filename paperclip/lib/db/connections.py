from django.db import connection


def release_connection() -> None:
    """Back to the pool: a run that waits holds no connection."""
    if not connection.in_atomic_block:
        connection.close()
