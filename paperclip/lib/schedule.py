"""Computes the next due time of a cron expression or an interval."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.core.exceptions import ValidationError

LONGEST_INTERVAL_SEC = 366 * 86400


def next_cron_time(expression: str, zone: str, after: datetime) -> datetime | None:
    due = next(CronSim(expression, after.astimezone(ZoneInfo(zone))), None)
    return due.astimezone(UTC) if due else None


def next_interval_time(seconds: int, anchor: datetime, after: datetime) -> datetime:
    """Return the first time after `after` that is a whole number of intervals from `anchor`."""
    interval = timedelta(seconds=seconds)
    return anchor + interval * ((after - anchor) // interval + 1)


def validate_cron(expression: str) -> None:
    if len(expression.split()) != 5:
        raise ValidationError("A cron expression has five fields, such as “0 9 * * 1-5”.")
    try:
        CronSim(expression, datetime.now(UTC))
    except CronSimError as error:
        raise ValidationError(f"“{expression}” is not a cron expression: {error}.") from None
