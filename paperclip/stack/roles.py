"""The three long-running roles. Each is a process of its own, and imports only what it needs."""

import gc
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable
from importlib import import_module

from paperclip.stack.errors import StackError
from paperclip.stack.processes import STOP_SECONDS

# Each web thread keeps one database connection.
WEB_DEFAULTS = {"PAPERCLIP_WEB_WORKERS": 2, "PAPERCLIP_WEB_THREADS": 4}


def web_size() -> tuple[int, int]:
    """The number of web processes, and of threads in each."""

    def count(name: str) -> int:
        text = os.environ.get(name) or str(WEB_DEFAULTS[name])
        if not text.isdecimal() or int(text) < 1:
            raise StackError(f"{name} must be a whole number from 1 up, not {text!r}.")
        return int(text)

    return count("PAPERCLIP_WEB_WORKERS"), count("PAPERCLIP_WEB_THREADS")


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
    ).serve()


def worker() -> None:
    from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
    from celery.signals import worker_shutting_down

    os.environ.update(PAPERCLIP_DB_POOL="1", CELERY_SKIP_CHECKS="1")
    set_up_django()
    from paperclip.celery import app

    # Running as root is the user's choice, and usual in a container.
    warnings.simplefilter("ignore", SecurityWarning)
    # On each reconnection Celery warns about late acknowledgement, which we do not use.
    warnings.filterwarnings("ignore", "(?s).*on connection loss", CPendingDeprecationWarning)
    # If the supervisor was killed, nobody else would end a shutdown that hangs.
    worker_shutting_down.connect(lambda **_: signal.alarm(STOP_SECONDS + 1), weak=False)
    process = app.Worker(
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
    logging.getLogger("celery.beat").addFilter(without_stack)
    app.Beat(quiet=True).run()


ROLES: dict[str, Callable[..., None]] = {"web": web, "worker": worker, "beat": beat}

if __name__ == "__main__":
    ROLES[sys.argv[1]](*sys.argv[2:])
