import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

import paperclip.lib.db.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("goals", "0001_initial"),
        ("tasks", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Meter",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="meter",
                        serialize=False,
                        to="agents.run",
                    ),
                ),
                (
                    "project_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(), blank=True, default=list, editable=False, size=None
                    ),
                ),
                ("reserved_micros", models.PositiveBigIntegerField(default=0)),
                ("used_micros", models.PositiveBigIntegerField(default=0)),
                ("used_tokens", models.PositiveBigIntegerField(default=0)),
                ("reports", models.JSONField(default=list, help_text="The latest report for each model.")),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="agents.agent"
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="agents.company"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cost",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("billing_code", paperclip.lib.db.fields.Line(blank=True, max_length=200)),
                ("occurred_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("provider", paperclip.lib.db.fields.Line(max_length=100)),
                ("biller", paperclip.lib.db.fields.Line(max_length=100)),
                ("model", paperclip.lib.db.fields.Line(max_length=200)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("cached_input_tokens", models.PositiveBigIntegerField(default=0)),
                ("cache_write_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                (
                    "basis",
                    models.CharField(
                        choices=[
                            ("billed", "Billed"),
                            ("estimated", "Estimated"),
                            ("covered", "Covered by a subscription"),
                            ("unknown", "Unknown"),
                        ],
                        max_length=10,
                    ),
                ),
                ("micros", models.PositiveBigIntegerField(help_text="Millionths of a dollar.", null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="costs", to="agents.agent"
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="costs",
                        to="agents.company",
                    ),
                ),
                (
                    "goal",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="costs", to="goals.goal"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="costs", to="goals.project"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="costs", to="agents.run"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="costs",
                        to="tasks.task",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["company", "occurred_at"], name="cost_by_time"),
                    models.Index(
                        condition=models.Q(("basis", "unknown")), fields=["company", "occurred_at"], name="cost_unknown"
                    ),
                    models.Index(
                        fields=["task"],
                        include=(
                            "company",
                            "agent",
                            "goal",
                            "occurred_at",
                            "basis",
                            "micros",
                            "input_tokens",
                            "cached_input_tokens",
                            "cache_write_tokens",
                            "output_tokens",
                        ),
                        name="cost_by_task",
                    ),
                    models.Index(
                        models.Func(
                            "occurred_at",
                            output_field=models.DateField(),
                            template="(%(expressions)s AT TIME ZONE 'UTC')::date",
                        ),
                        name="cost_by_day",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("basis__in", ("billed", "estimated")), ("micros__isnull", False)),
                            models.Q(
                                models.Q(("basis__in", ("billed", "estimated")), _negated=True),
                                ("micros__isnull", True),
                            ),
                            _connector="OR",
                        ),
                        name="cost_unknown_is_not_zero",
                    )
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="cost",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="bcc950894c7503fdde59dcbbe0a0a18303b78c78",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_c3f0a",
                    table="costs_cost",
                    when="BEFORE",
                ),
            ),
        ),
    ]
