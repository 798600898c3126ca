"""Which queues have a worker that can launch agents now."""

from collections.abc import Iterable
from contextlib import suppress

from django.utils.encoding import force_str
from redis import RedisError

from agents.models import Agent
from paperclip.adapters.registry import needs_sandbox
from paperclip.lib.jobs import broker

SERVED_KEY = "paperclip:queue-served:{}"
# Each worker sets one of these two: that it may start commands, or why it may not.
LAUNCHES_KEY, REFUSAL_KEY = "paperclip:queue-launches:{}", "paperclip:queue-refusal:{}"
# A worker renews its keys every second, but its check of the API in between can take five.
SERVED_FOR_SEC = 15


def announce_worker(queues: Iterable[str], launch_refusal: str = "") -> None:
    with broker().pipeline(transaction=False) as pipeline:
        for queue in queues:
            pipeline.set(SERVED_KEY.format(queue), 1, ex=SERVED_FOR_SEC)
            key = REFUSAL_KEY if launch_refusal else LAUNCHES_KEY
            pipeline.set(key.format(queue), launch_refusal or 1, ex=SERVED_FOR_SEC)
        pipeline.execute()


class LaunchRefusals:
    """Says why no worker of an agent's queue may launch it. Redis is asked once for each queue."""

    def __init__(self) -> None:
        self.by_queue: dict[str, str] = {}

    def of(self, agent: Agent) -> str:
        if (queue := agent.worker_queue) not in self.by_queue:
            self.by_queue[queue] = ""
            with suppress(RedisError):
                launches, refusal = broker().mget(LAUNCHES_KEY.format(queue), REFUSAL_KEY.format(queue))
                self.by_queue[queue] = force_str(refusal) if refusal and not launches else ""
        # The agent's settings are read last, because lists leave them out of their query.
        return self.by_queue[queue] if self.by_queue[queue] and needs_sandbox(agent) else ""


def has_worker(queue: str) -> bool:
    return bool(broker().exists(SERVED_KEY.format(queue)))


def no_worker_note(queue: str) -> str:
    if not queue:
        return "No worker can reach the API, so nothing is launched. Check PAPERCLIP_API_URL on the workers."
    return f"No worker serves its queue. Start `paperclip worker --queue {queue}` where it can reach the API."
