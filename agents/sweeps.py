import logging
from collections.abc import Callable, Iterable
from typing import TypeVar

from django.db.models import Model

logger = logging.getLogger(__name__)
M = TypeVar("M", bound=Model)


def attend_each(rows: Iterable[M], attend: Callable[[M], object]) -> list[M]:
    """One bad row must not hold up those behind it. Returns the rows that failed."""
    failed = []
    for row in rows:
        try:
            attend(row)
        except Exception:
            logger.exception("Could not attend to %s %s", row._meta.verbose_name, row.pk)
            failed.append(row)
    return failed
