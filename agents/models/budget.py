from datetime import UTC, date, datetime, time

from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models import F, Q
from django.db.models.lookups import GreaterThanOrEqual
from django.utils import timezone

BUDGET_FIELDS = ("budget_monthly_micros", "budget_monthly_tokens")
WARN_AT_PERCENT = 80
# The maximum leaves room to multiply a limit by a percentage in SQL.
LIMIT_VALIDATORS = [MaxValueValidator(10**16)]


def this_month() -> date:
    """Budgets run by calendar month, in UTC."""
    return timezone.now().date().replace(day=1)


def month_start() -> datetime:
    return datetime.combine(this_month(), time(), UTC)


def exhausted(month: date, through: str = "", percent: int = 100) -> Q:
    """Like `Budgeted.is_exhausted`, but as a query condition. `through` is a relation prefix, such as `agent__`."""

    def reached(unit: str) -> Q:
        limit = f"{through}budget_monthly_{unit}"
        return Q(GreaterThanOrEqual(F(f"{through}spent_{unit}") * 100, F(limit) * percent), **{f"{limit}__gt": 0})

    return Q(**{f"{through}spent_month": month}) & (reached("micros") | reached("tokens"))


class Budgeted(models.Model):
    """Monthly limits, and the totals that they are checked against. `paperclip.costs.ledger` updates the totals."""

    budget_monthly_micros = models.PositiveBigIntegerField(
        default=0, validators=LIMIT_VALIDATORS, help_text="0 means no limit."
    )
    budget_monthly_tokens = models.PositiveBigIntegerField(
        default=0,
        validators=LIMIT_VALIDATORS,
        help_text="0 means no limit. It works where no price is known.",
    )
    spent_month = models.DateField(null=True, editable=False)
    spent_micros = models.PositiveBigIntegerField(default=0, editable=False)
    spent_tokens = models.PositiveBigIntegerField(default=0, editable=False)
    budget_alert = models.CharField(
        max_length=80, blank=True, editable=False, help_text="The last one sent, so that none repeats."
    )

    class Meta:
        abstract = True

    @property
    def has_budget(self) -> bool:
        return bool(self.budget_monthly_micros or self.budget_monthly_tokens)

    @property
    def month_micros(self) -> int:
        return self.spent_micros if self.spent_month == this_month() else 0

    @property
    def month_tokens(self) -> int:
        return self.spent_tokens if self.spent_month == this_month() else 0

    def percent_used(self, more_micros: int = 0, more_tokens: int = 0) -> int:
        """Return the used percentage of the money limit or the token limit, whichever is higher, rounded down."""
        pairs = [
            (self.month_micros + more_micros, self.budget_monthly_micros),
            (self.month_tokens + more_tokens, self.budget_monthly_tokens),
        ]
        return max((100 * spent // limit for spent, limit in pairs if limit), default=0)

    @property
    def remaining_micros(self) -> int:
        return max(self.budget_monthly_micros - self.month_micros, 0)

    @property
    def budget_status(self) -> str:
        return "hard_stop" if self.is_exhausted else "warning" if self.percent_used() >= WARN_AT_PERCENT else "ok"

    @property
    def is_out_of_tokens(self) -> bool:
        return 0 < self.budget_monthly_tokens <= self.month_tokens

    @property
    def is_exhausted(self) -> bool:
        return self.percent_used() >= 100
