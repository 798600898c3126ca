import logging
import socket

from celery import shared_task

from agents.wakes import broker
from paperclip.operations.expiry import expire_all
from paperclip.operations.status import STALE_WORKER_KEY, STALE_WORKER_SEC
from paperclip.stack import schema
from paperclip.stack.errors import StackError

logger = logging.getLogger(__name__)

ANSWER_KEY = "paperclip:answer:{}"


@shared_task(name="operations.back_up")
def back_up() -> None:
    from paperclip.operations.automatic import back_up_daily

    try:
        back_up_daily()
    except StackError as error:
        logger.error("The daily backup failed, and will be tried again: %s", error)


@shared_task(name="operations.expire")
def expire() -> None:
    expire_all()


@shared_task(name="operations.check_schema")
def check_schema() -> None:
    """Another machine may have been upgraded since this worker started."""
    if problem := schema.drift().problem:
        logger.error("%s", problem)
        broker().set(STALE_WORKER_KEY, 1, ex=STALE_WORKER_SEC)


@shared_task(name="operations.answer")
def answer(question: str) -> None:
    """Shows `paperclip doctor` that a worker takes jobs."""
    broker().set(ANSWER_KEY.format(question), socket.gethostname(), ex=60)
