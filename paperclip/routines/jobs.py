from celery import shared_task

from paperclip.routines.firing import fire_due


@shared_task(name="routines.tick")
def tick() -> None:
    fire_due()
