"""The web server: Granian, with Django loaded before it forks."""

import gc
import logging
import logging.config
import sys
from importlib import import_module

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server.mp import WorkerProcess

from paperclip.stack.startup import set_up_django
from paperclip.stack.variables import web_size


def main(host: str, port: str) -> None:

    set_up_django()
    import_module("paperclip.wsgi")
    import_module("paperclip.urls")
    if sys.platform == "linux":
        # Forked workers share the loaded application, and frozen objects keep the collector off its pages.
        # Granian has no public switch for this. It saves a third of the idle memory: see docs/performance.md.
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


if __name__ == "__main__":
    logging.captureWarnings(True)
    main(*sys.argv[1:])
