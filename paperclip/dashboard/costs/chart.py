"""Spend over time, as bars in percent of the chart."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from django.db.models import QuerySet
from django.utils import dateformat, timezone

from paperclip.costs.models import DAY, Cost
from paperclip.costs.queries import SUMS, Total
from paperclip.dashboard.costs.filters import Span
from paperclip.dashboard.costs.spend import combined

MAX_BARS = 92
LOWEST_BAR = 1.0  # so that a small amount does not look like none


@dataclass(frozen=True)
class Step:
    """The period that one bar covers. Consecutive periods have consecutive numbers."""

    name: str
    date_format: str
    number: Callable[[date], int]
    start: Callable[[int], date]


STEPS = [
    Step("day", "j M", date.toordinal, date.fromordinal),
    Step("month", "M Y", lambda day: 12 * day.year + day.month - 1, lambda n: date(n // 12, n % 12 + 1, 1)),
    Step("year", "Y", lambda day: day.year, lambda year: date(year, 1, 1)),
]


@dataclass
class Bar:
    label: str
    total: Total
    billed: float
    estimated: float
    is_future: bool

    @property
    def billed_top(self) -> float:
        return 100 - self.billed

    @property
    def top(self) -> float:
        return self.billed_top - self.estimated


@dataclass
class Chart:
    step: str
    bars: list[Bar]
    most: int


def totals_by_day(costs: QuerySet[Cost]) -> dict[date, Total]:
    rows = costs.values(day=DAY).annotate(**SUMS)
    return {row["day"]: Total.of(row) for row in rows}


def chart_of(days: dict[date, Total], span: Span) -> Chart | None:
    if not days:
        return None
    latest = max(*days, timezone.now().date())
    first, last = span[0] or min(days), span[1] or latest
    if (last - first).days >= MAX_BARS:
        first, last = min(days), max(days)
    step = next((one for one in STEPS if one.number(last) - one.number(first) < MAX_BARS), STEPS[-1])
    parts = defaultdict(list)
    for day, total in days.items():
        parts[step.number(day)].append(total)
    totals = {number: combined(parts[number]) for number in range(step.number(first), step.number(last) + 1)}
    most = max(total.micros or 0 for total in totals.values())

    def height(micros: int) -> float:
        return max(100 * micros / most, LOWEST_BAR) if micros else 0

    def bar(start: date, one: Total) -> Bar:
        label = dateformat.format(start, step.date_format)
        return Bar(label, one, height(one.billed), height(one.estimated), is_future=start > latest)

    return Chart(step.name, [bar(step.start(number), one) for number, one in totals.items()], most)
