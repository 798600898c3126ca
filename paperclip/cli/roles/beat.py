"""Celery beat. It sends jobs by name, so it loads neither Django nor the models."""

import logging
import logging.config
import os

from celery import Celery

from paperclip.stack import logs


def drop_traceback(record: logging.LogRecord) -> bool:
    """Keep only the first line: while Redis is down, beat logs two stack traces for each job."""
    record.msg, record.args, record.exc_info = record.getMessage().partition("\n")[0], None, None
    return True


def main() -> None:

    app = Celery("paperclip", fixups=[])
    app.config_from_object(os.environ["DJANGO_SETTINGS_MODULE"], namespace="CELERY")
    logging.config.dictConfig(logs.configuration())
    logging.getLogger("celery.beat").addFilter(drop_traceback)
    app.Beat(quiet=True, loglevel=logging.getLevelName(logging.getLogger().level)).run()


if __name__ == "__main__":
    logging.captureWarnings(True)
    main()
