import uuid

from celery import shared_task

from paperclip.delivery import checks, leases, runner


@shared_task(name="delivery.advance")
def advance(task_id: str) -> None:
    runner.advance(uuid.UUID(task_id))


@shared_task(name="delivery.tick")
def tick() -> None:
    leases.dispatch()


@shared_task(name="delivery.tidy")
def tidy() -> None:
    checks.mark_abandoned_checks()
