"""The three long-running roles. Each is a process of its own, and imports only what it needs."""

import gc
import logging
import logging.config
import os
import signal
import sys
import warnings
from collections.abc import Callable
from importlib import import_module

from agents.queues import broker_queue
from paperclip.stack import logs
from paperclip.stack.processes import STOP_SECONDS
from paperclip.stack.variables import whole_number


def web_size() -> tuple[int, int]:
    """The number of web processes, and of threads in each. Each thread keeps one database connection."""
    return whole_number("PAPERCLIP_WEB_WORKERS", 2), whole_number("PAPERCLIP_WEB_THREADS", 4)


def set_up_django() -> None:
    import django

    # Celery puts the working directory first on the path, where a stray file would shadow a module.
    path = sys.path.copy()
    django.setup()
    sys.path[:] = path


def web(host: str, port: str) -> None:
    from granian import Granian
    from granian.constants import HTTPModes, Interfaces
    from granian.log import LogLevels
    from granian.server.mp import WorkerProcess

    set_up_django()
    import_module("paperclip.wsgi")
    import_module("paperclip.urls")
    if sys.platform == "linux":
        # Forked workers share the loaded application, and frozen objects keep the collector off its pages.
        # Granian has no public switch for this.
        WorkerProcess._spawn_method = "fork"
        gc.freeze()
    workers, threads = web_size()
    Granian(
        "paperclip.wsgi:application",
        address=host,
        port=int(port),
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers,
        blocking_threads=threads,
        # A thread that retires takes its connection and prepared statements with it.
        blocking_threads_idle_timeout=600,
        workers_kill_timeout=5,
        log_level=LogLevels.error,
        # Its messages go through our formatter.
        log_dictconfig={"loggers": {"_granian": {"propagate": True}}},
    ).serve()


def worker() -> None:
    from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
    from celery.signals import worker_shutting_down

    os.environ.update(PAPERCLIP_DB_POOL="1", CELERY_SKIP_CHECKS="1")
    set_up_django()
    from django.conf import settings

    from paperclip.celery import app

    # Running as root is the user's choice, and usual in a container.
    warnings.simplefilter("ignore", SecurityWarning)
    # On each reconnection Celery warns about late acknowledgement, which we do not use.
    warnings.filterwarnings("ignore", "(?s).*on connection loss", CPendingDeprecationWarning)
    # If the supervisor was killed, nobody else would end a shutdown that hangs.
    worker_shutting_down.connect(lambda **_: signal.alarm(STOP_SECONDS + 1), weak=False)
    # Celery announces its shutdown there, past the logger.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    process = app.Worker(
        queues=[broker_queue(name) for name in ("", *settings.WORKER_QUEUES)],
        loglevel=logging.getLogger().level,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    process.start()
    sys.exit(process.exitcode)


def without_stack(record: logging.LogRecord) -> bool:
    """Keep only the first line: while Redis is down, beat logs two stack traces for each job."""
    record.msg, record.args, record.exc_info = record.getMessage().partition("\n")[0], None, None
    return True


def beat() -> None:
    from celery import Celery

    # Beat sends jobs by name, so it needs the settings but neither Django nor the models.
    app = Celery("paperclip", fixups=[])
    app.config_from_object(os.environ["DJANGO_SETTINGS_MODULE"], namespace="CELERY")
    logging.config.dictConfig(logs.configuration())
    logging.getLogger("celery.beat").addFilter(without_stack)
    app.Beat(quiet=True, loglevel=logging.getLevelName(logging.getLogger().level)).run()


ROLES: dict[str, Callable[..., None]] = {"web": web, "worker": worker, "beat": beat}

if __name__ == "__main__":
    logging.captureWarnings(True)
    ROLES[sys.argv[1]](*sys.argv[2:])
