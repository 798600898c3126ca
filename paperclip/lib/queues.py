"""The names of worker queues. Commands read this before Django starts."""

QUEUE_NAME = r"\A[a-z0-9][a-z0-9_-]{0,49}\Z"
QUEUE_NAME_RULE = "A queue's name has up to 50 small letters, digits, hyphens and underscores."
# This is not Celery's default name, because another program on the same Redis may use that one.
COMMON_QUEUE = "paperclip"
# A message only tells a worker to check the database, so more than this many in one queue are useless.
BACKLOG_LIMIT = 200


def broker_queue(name: str) -> str:
    """Return the name of the Redis list for an agent's `worker_queue`."""
    return f"pinned.{name}" if name else COMMON_QUEUE
