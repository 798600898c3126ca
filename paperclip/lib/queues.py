"""The names of worker queues. Commands read this before Django starts."""

QUEUE_NAME = r"\A[a-z0-9][a-z0-9_-]{0,49}\Z"
QUEUE_NAME_RULE = "A queue's name has up to 50 small letters, digits, hyphens and underscores."
# Not Celery's default, which another program on the same Redis may be using.
COMMON_QUEUE = "paperclip"
# A message only says "look now", so more than this many in one queue say nothing new.
BACKLOG_LIMIT = 200


def broker_queue(name: str) -> str:
    """The Redis list behind an agent's `worker_queue`."""
    return f"pinned.{name}" if name else COMMON_QUEUE
