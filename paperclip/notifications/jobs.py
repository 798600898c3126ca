import uuid

from celery import shared_task

from paperclip.notifications import digest, outbox, transport


@shared_task(name="notifications.tick")
def tick() -> None:
    digest.write_due_digests()
    outbox.fan_out()
    outbox.start_senders()


@shared_task(name="notifications.deliver")
def deliver(channel_id: str) -> None:
    outbox.deliver(uuid.UUID(channel_id), transport.send)
