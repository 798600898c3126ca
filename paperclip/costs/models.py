from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.models import Agent, Company, Run
from goals.models import Goal, Project
from paperclip.costs.usage import SPENT, TOKEN_KINDS, Basis, Usage
from paperclip.lib.db.fields import IdList, Line
from paperclip.lib.db.models import Record, append_only
from tasks.models import Task

DAY = models.Func("occurred_at", template="(%(expressions)s AT TIME ZONE 'UTC')::date", output_field=models.DateField())


class Cost(Record):
    """One task's share of what a model used. It keeps the goal, project and billing code of that moment."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="costs", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="costs")
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="costs")
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="costs", db_index=False)
    goal = models.ForeignKey(Goal, models.PROTECT, null=True, related_name="costs")
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="costs")
    billing_code = Line(max_length=200, blank=True)
    occurred_at = models.DateTimeField(default=timezone.now)

    provider = Line(max_length=100)
    biller = Line(max_length=100)
    model = Line(max_length=200)
    input_tokens = models.PositiveBigIntegerField(default=0)
    cached_input_tokens = models.PositiveBigIntegerField(default=0)
    cache_write_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    basis = models.CharField(max_length=10, choices=Basis)
    micros = models.PositiveBigIntegerField(null=True, help_text="Millionths of a dollar.")

    class Meta:
        indexes = [
            models.Index(fields=["company", "occurred_at"], name="cost_by_time"),
            models.Index(fields=["company", "occurred_at"], condition=Q(basis=Basis.UNKNOWN), name="cost_unknown"),
            # This covers every column that ranking tasks by cost reads, in the order of reading.
            models.Index(
                fields=["task"],
                include=["company", "agent", "goal", "occurred_at", "basis", "micros", *TOKEN_KINDS],
                name="cost_by_task",
            ),
            # This exists for its statistics.
            # PostgreSQL sums by day on several cores only if it knows that days are few.
            models.Index(DAY, name="cost_by_day"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(basis__in=SPENT, micros__isnull=False) | ~Q(basis__in=SPENT) & Q(micros__isnull=True),
                name="cost_unknown_is_not_zero",
            )
        ]
        triggers = [append_only()]

    def __str__(self) -> str:
        return f"{self.model} for {self.agent}"


class Meter(models.Model):
    """What a live run has reserved and used. It becomes `Cost` rows when the run's process is gone."""

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True, related_name="meter")
    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    project_ids = IdList()
    reserved_micros = models.PositiveBigIntegerField(default=0)
    used_micros = models.PositiveBigIntegerField(default=0)
    used_tokens = models.PositiveBigIntegerField(default=0)
    reports = models.JSONField(default=list, help_text="The latest report for each model.")

    @property
    def usages(self) -> list[Usage]:
        return [Usage(**report) for report in self.reports]
