"""Prometheus metrics. All are read from the database, so every web process gives the same figures.

No query reads closed tasks or runs from before the last hour, so history does not slow a scrape.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from agents.models import LIVE_STATUSES, Agent, AgentStatus, Company, Run, RunStatus, Wake
from agents.models.budget import month_start
from agents.queries import LAUNCHABLE
from paperclip.costs.models import Cost
from paperclip.costs.usage import Basis
from paperclip.lib import disk
from paperclip.lib.money import MICROS_PER_DOLLAR
from paperclip.maintenance import automatic_backups, dumps
from paperclip.maintenance.health import check_health
from paperclip.notifications.models import Delivery
from tasks.models import OPEN, WITH_BOARD, Status, Task

ENDINGS = [status for status in RunStatus.values if status not in LIVE_STATUSES]


def gauge(name: str, meaning: str, values: Mapping[Any, float], *labels: str) -> Metric:
    """Each key of `values` is a tuple, with a value for each label."""
    family = GaugeMetricFamily(f"paperclip_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


class Companies:
    def __init__(self) -> None:
        self.rows = list(Company.objects.all())

    def count(self, name: str, meaning: str, rows: QuerySet[Any], statuses: Iterable[str] = ()) -> Metric:
        """Count the rows of each company. Zero is reported too, so that a series does not vanish with its last row."""
        endings: list[tuple[str, ...]] = [(str(status),) for status in statuses] or [()]
        by = ["status"] if statuses else []
        # Listing the companies lets PostgreSQL use the indexes that start with the company.
        rows = rows.filter(company__in=self.rows, **({"status__in": statuses} if statuses else {}))
        grouped = rows.order_by().values_list("company_id", *by).annotate(count=Count("*"))
        counts = Counter({row[:-1]: row[-1] for row in grouped})
        values = {(one.task_prefix, *end): counts[one.id, *end] for one in self.rows for end in endings}
        return gauge(name, meaning, values, "company", *by)

    def work(self) -> Iterator[Metric]:
        now, tasks, runs = timezone.now(), Task.objects.all(), Run.objects.all()
        hour_ago = now - timedelta(hours=1)
        done = tasks.filter(completed_at__gte=hour_ago, status=Status.DONE)
        escalated = tasks.filter(WITH_BOARD)
        overdue = tasks.filter(check_at__lt=now - timedelta(minutes=1))
        unsent = Delivery.objects.filter(next_attempt_at__isnull=False)
        yield self.count("open_tasks", "Tasks that are not closed.", tasks, OPEN)
        yield self.count("tasks_done_last_hour", "Tasks finished in the last hour.", done)
        yield self.count("tasks_waiting_on_board", "Tasks escalated to the Board.", escalated)
        yield self.count("tasks_overdue", "Tasks whose escalation is over a minute late.", overdue)
        yield self.count("agents", "Agents.", Agent.objects.all(), AgentStatus.values)
        yield self.count("live_runs", "Runs that hold a lease.", runs.filter(lease_expires_at__isnull=False))
        yield self.count(
            "runs_last_hour", "Ended runs that began in the last hour.", runs.filter(created_at__gte=hour_ago), ENDINGS
        )
        yield self.count("notifications_pending", "Notifications not yet delivered.", unsent)

    def money(self) -> Iterator[Metric]:
        spent = {(one.task_prefix,): one.month_micros / MICROS_PER_DOLLAR for one in self.rows}
        budgets = {
            (one.task_prefix,): limit / MICROS_PER_DOLLAR for one in self.rows if (limit := one.budget_monthly_micros)
        }
        unknown = Cost.objects.filter(basis=Basis.UNKNOWN, occurred_at__gte=month_start())
        yield gauge("month_spend_dollars", "Known spending this month.", spent, "company")
        yield gauge("month_budget_dollars", "The monthly budget, where there is one.", budgets, "company")
        yield self.count("month_unknown_costs", "Costs this month that have no price.", unknown)


class Instance(Collector):
    def collect(self) -> Iterator[Metric]:
        now = check_health()
        passed = {(name,): float(is_ok) for name, is_ok in now.checks.items()}
        yield gauge("health", "Whether each check of /api/health passes.", passed, "check")
        free = disk.free_bytes(settings.DATA_DIR)
        yield gauge("disk_free_bytes", "Free space in this server's data directory.", {(): free})
        if last := automatic_backups.last_daily():
            yield gauge("last_backup_timestamp_seconds", "When the last daily backup ended.", {(): last.timestamp()})
        if now.checks["schema"]:
            yield from self.from_database()

    def from_database(self) -> Iterator[Metric]:
        size = dumps.scalar("SELECT pg_database_size(current_database())")
        yield gauge("database_bytes", "The size of the database.", {(): size})
        waiting = Wake.objects.filter(agent__in=Agent.objects.filter(LAUNCHABLE))
        oldest = waiting.aggregate(at=Min("created_at"))["at"]
        age = (timezone.now() - oldest).total_seconds() if oldest else 0
        yield gauge("oldest_wake_seconds", "The longest that an idle, launched agent has had a wake.", {(): age})
        companies = Companies()
        yield from companies.work()
        yield from companies.money()


def exposition() -> bytes:
    return generate_latest(Instance())
