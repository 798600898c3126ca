import logging
import socket

from celery import shared_task

from paperclip.lib.jobs import broker
from paperclip.maintenance.automatic_backups import back_up_daily
from paperclip.maintenance.expiry import expire_all
from paperclip.maintenance.health import STALE_WORKER_KEY, STALE_WORKER_SEC
from paperclip.stack import schema
from paperclip.stack.errors import StackError

logger = logging.getLogger(__name__)

ANSWER_KEY = "paperclip:answer:{}"


@shared_task(name="maintenance.back_up")
def back_up() -> None:

    try:
        back_up_daily()
    except StackError as error:
        logger.error("The daily backup failed, and will be tried again: %s", error)


@shared_task(name="maintenance.expire")
def expire() -> None:
    expire_all()


@shared_task(name="maintenance.check_schema")
def check_schema() -> None:
    """Report a schema mismatch, because another machine may have been upgraded since this worker started."""
    if problem := schema.drift().problem:
        logger.error("%s", problem)
        broker().set(STALE_WORKER_KEY, 1, ex=STALE_WORKER_SEC)


@shared_task(name="maintenance.answer")
def answer(question: str) -> None:
    """Shows `paperclip doctor` that a worker takes jobs."""
    broker().set(ANSWER_KEY.format(question), socket.gethostname(), ex=60)
