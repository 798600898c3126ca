"""The Celery worker, which launches agents."""

import logging
import logging.config
import os
import signal
import sys
import warnings

from celery import current_app
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.signals import worker_shutting_down
from django.conf import settings

from paperclip.lib.queues import broker_queue
from paperclip.stack.processes import STOP_SECONDS
from paperclip.stack.startup import set_up_django


def main() -> None:

    os.environ.update(PAPERCLIP_DB_POOL="1", CELERY_SKIP_CHECKS="1")
    set_up_django()

    # Running as root is the user's choice, and usual in a container.
    warnings.simplefilter("ignore", SecurityWarning)
    # On each reconnection Celery warns about late acknowledgement, which we do not use.
    warnings.filterwarnings("ignore", "(?s).*on connection loss", CPendingDeprecationWarning)
    # If the supervisor was killed, nobody else would end a shutdown that hangs.
    worker_shutting_down.connect(lambda **_: signal.alarm(STOP_SECONDS + 1), weak=False)
    # Standard output is discarded, because Celery announces its shutdown there and not through the logger.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    process = current_app.Worker(
        queues=[broker_queue(name) for name in ("", *settings.WORKER_QUEUES)],
        loglevel=logging.getLogger().level,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    process.start()
    sys.exit(process.exitcode)


if __name__ == "__main__":
    logging.captureWarnings(True)
    main()
