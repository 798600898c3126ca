"""The figures behind the charts, scaled for SVG. The Content-Security-Policy allows no inline style."""

import itertools
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import Count, F, Func, IntegerField, Min, QuerySet, Value
from django.db.models.functions import TruncDate
from django.utils import timezone

from tasks.models import Status, Task
from tasks.queries.goal_progress import TaskCounts

STACKED = (Status.DONE, Status.IN_REVIEW, Status.IN_PROGRESS, Status.BLOCKED, Status.TODO, Status.BACKLOG)
DAYS_OF_DONE = 14
BURN_UP_STEPS, SHORTEST_BURN_UP, LONGEST_BURN_UP = 40, timedelta(minutes=10), timedelta(days=90)


@dataclass
class Segment:
    status: Status
    count: int
    start: float
    width: float


def segments(progress: TaskCounts) -> list[Segment]:
    """Return a segment for each status, with positions in percent of the bar."""
    found, before = [], 0
    for status in STACKED:
        if count := progress.counts[status]:
            found.append(Segment(status, count, 100 * before / progress.total, 100 * count / progress.total))
            before += count
    return found


@dataclass
class Day:
    date: date
    count: int
    height: int


def done_per_day(tasks: QuerySet[Task]) -> list[Day]:
    """Count the tasks finished on each day in the company's time zone, oldest day first."""
    days = [timezone.localdate() - timedelta(days=ago) for ago in reversed(range(DAYS_OF_DONE))]
    recent = tasks.filter(completed_at__gte=timezone.make_aware(datetime.combine(days[0], time())))
    counts = Counter(dict(recent.annotate(day=TruncDate("completed_at")).values_list("day").annotate(Count("id"))))
    most = max(counts.values(), default=1)
    return [Day(day, counts[day], max(2, round(100 * counts[day] / most))) for day in days]


@dataclass
class BurnUp:
    """Lines are SVG points in a box of 100 by 100."""

    start: datetime
    most: int
    scope: str
    done: str


def burn_up(tasks: QuerySet[Task], progress: TaskCounts) -> BurnUp | None:
    """Return total and finished work over time, counted back from today's totals. Cancelled tasks are left out."""
    if not progress.total:
        return None
    now = timezone.now()
    # A task that was created or finished recently was also updated recently, and `updated_at` has an index.
    counted = tasks.filter(updated_at__gte=now - LONGEST_BURN_UP).exclude(status=Status.CANCELLED)
    lately = counted.aggregate(first=Min("created_at"), count=Count("*"))
    age = (now - lately["first"]) * 1.05 if lately["count"] >= progress.total else LONGEST_BURN_UP
    span = min(max(age, SHORTEST_BURN_UP), LONGEST_BURN_UP)

    def line(column: str, total: int) -> str:
        added = additions(counted, column, now - span, now)
        totals = itertools.accumulate(added, initial=total - sum(added))
        return " ".join(
            f"{100 * step / BURN_UP_STEPS:g},{100 - 100 * count / progress.total:.1f}"
            for step, count in enumerate(totals)
        )

    return BurnUp(now - span, progress.total, line("created_at", progress.total), line("completed_at", progress.done))


def additions(tasks: QuerySet[Task], column: str, start: datetime, end: datetime) -> list[int]:
    """Count how many of the column's times fall in each step."""
    seconds = Func(F(column), template="date_part('epoch', %(expressions)s)")
    bounds = [Value(start.timestamp()), Value(end.timestamp()), Value(BURN_UP_STEPS)]
    step = Func(seconds, *bounds, function="width_bucket", output_field=IntegerField())
    recent: QuerySet[Any] = tasks.filter(**{f"{column}__gte": start}).annotate(step=step)
    counts = dict(recent.values_list("step").annotate(Count("id")))
    return [counts.get(number, 0) for number in range(1, BURN_UP_STEPS + 1)]
