"""The health checks that `/api/health` and the metrics report."""

from dataclasses import dataclass, field

from django.conf import settings
from django.db import DatabaseError
from redis import RedisError

from paperclip.heartbeats.scheduler import has_recent_tick
from paperclip.lib import disk
from paperclip.lib.jobs import broker
from paperclip.stack import schema

STALE_WORKER_KEY, STALE_WORKER_SEC = "paperclip:stale-worker", 60
CHECKS = ("database", "schema", "broker", "scheduler", "workers", "disk")
ESSENTIAL_CHECKS = {"database", "schema", "broker"}


@dataclass
class HealthReport:
    # Messages by the name of the failed check. Anyone can read them, so they name no host and quote no error.
    problems: dict[str, str] = field(default_factory=dict)

    @property
    def checks(self) -> dict[str, bool]:
        return {name: name not in self.problems for name in CHECKS}

    @property
    def status(self) -> str:
        if ESSENTIAL_CHECKS & self.problems.keys():
            return "unavailable"
        if self.problems.keys() - {"scheduler"}:
            return "degraded"
        return "starting" if self.problems else "ok"


def database_problems() -> dict[str, str | None]:
    try:
        return {"schema": schema.drift().problem}
    except DatabaseError:
        return {"database": "The database does not answer.", "schema": "The schema could not be read."}


def broker_problems() -> dict[str, str | None]:
    no_tick = "Beat and a worker have not completed a tick lately."
    try:
        is_stale = broker().exists(STALE_WORKER_KEY)
        return {
            "scheduler": None if has_recent_tick() else no_tick,
            "workers": "A worker is older or newer than the database; its log says which." if is_stale else None,
        }
    except RedisError:
        return {"broker": "Redis does not answer.", "scheduler": no_tick}


def check_health() -> HealthReport:
    found = (
        database_problems() | broker_problems() | {"disk": disk.DISK_FULL if disk.is_full(settings.DATA_DIR) else None}
    )
    return HealthReport({name: problem for name, problem in found.items() if problem})
