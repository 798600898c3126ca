"""Which queues have a worker that can launch agents now."""

from collections.abc import Iterable

from paperclip.lib.jobs import broker

SERVED_KEY = "paperclip:queue-served:{}"
# A worker renews its keys every second, but its check of the API in between can take five.
SERVED_FOR_SEC = 15


def announce_worker(queues: Iterable[str]) -> None:
    with broker().pipeline(transaction=False) as pipeline:
        for queue in queues:
            pipeline.set(SERVED_KEY.format(queue), 1, ex=SERVED_FOR_SEC)
        pipeline.execute()


def has_worker(queue: str) -> bool:
    return bool(broker().exists(SERVED_KEY.format(queue)))


def no_worker_note(queue: str) -> str:
    if not queue:
        return "No worker can reach the API, so nothing is launched. Check PAPERCLIP_API_URL on the workers."
    return f"No worker serves its queue. Start `paperclip worker --queue {queue}` where it can reach the API."
