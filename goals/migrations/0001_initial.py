import django.core.validators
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
    ]

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "budget_monthly_micros",
                    models.PositiveBigIntegerField(
                        default=0,
                        help_text="0 means no limit.",
                        validators=[django.core.validators.MaxValueValidator(10000000000000000)],
                    ),
                ),
                (
                    "budget_monthly_tokens",
                    models.PositiveBigIntegerField(
                        default=0,
                        help_text="0 means no limit. It works where no price is known.",
                        validators=[django.core.validators.MaxValueValidator(10000000000000000)],
                    ),
                ),
                ("spent_month", models.DateField(editable=False, null=True)),
                ("spent_micros", models.PositiveBigIntegerField(default=0, editable=False)),
                ("spent_tokens", models.PositiveBigIntegerField(default=0, editable=False)),
                (
                    "budget_alert",
                    models.CharField(
                        blank=True, editable=False, help_text="The last one sent, so that none repeats.", max_length=80
                    ),
                ),
                ("name", paperclip.lib.db.fields.Line(max_length=200)),
                ("url_key", models.CharField(editable=False, max_length=100)),
                ("description", paperclip.lib.db.fields.Text(blank=True, max_length=200000)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("backlog", "Backlog"),
                            ("planned", "Planned"),
                            ("in_progress", "In progress"),
                            ("completed", "Completed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="backlog",
                        max_length=20,
                    ),
                ),
                (
                    "goal_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(),
                        blank=True,
                        default=list,
                        editable=False,
                        help_text="Its tasks serve the first of these unless they say otherwise.",
                        size=None,
                    ),
                ),
                ("target_date", models.DateField(blank=True, null=True)),
                ("color", paperclip.lib.db.fields.Line(blank=True, max_length=20)),
                ("archived_at", models.DateTimeField(blank=True, null=True)),
                (
                    "workspace_path",
                    models.CharField(
                        blank=True,
                        help_text="Where agents work on its tasks. In a git repository, each task gets a worktree and a branch.",
                        max_length=4096,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^(/|~/)", "Give a full path, which starts with / or ~/."
                            )
                        ],
                        verbose_name="working directory",
                    ),
                ),
                (
                    "workspace_ref",
                    models.CharField(
                        blank=True,
                        help_text="Where tasks' branches start. Empty: the checked-out one.",
                        max_length=200,
                        verbose_name="base branch",
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="projects",
                        to="agents.company",
                    ),
                ),
                (
                    "lead_agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Goal",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "ancestor_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(),
                        blank=True,
                        default=list,
                        editable=False,
                        help_text="Root first.",
                        size=None,
                    ),
                ),
                ("title", paperclip.lib.db.fields.Line(max_length=500)),
                ("description", paperclip.lib.db.fields.Text(blank=True, max_length=200000)),
                (
                    "level",
                    models.CharField(
                        choices=[("company", "Company"), ("team", "Team"), ("agent", "Agent"), ("task", "Task")],
                        default="task",
                        max_length=20,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("planned", "Planned"),
                            ("active", "Active"),
                            ("achieved", "Achieved"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="planned",
                        max_length=20,
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="goals", to="agents.company"
                    ),
                ),
                (
                    "owner_agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="goals.goal",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("parent", models.F("id")), _negated=True), name="goal_not_own_parent"
                    )
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="goal",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="511d8b9f00afb727cd9165d19b426dfe2a7497b6",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_7fc1e",
                    table="goals_goal",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="project",
            constraint=models.UniqueConstraint(fields=("company", "url_key"), name="project_url_key_unique"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="project",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="754c97804858544c92639d98347b0158cb22c3e0",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_960d9",
                    table="goals_project",
                    when="BEFORE",
                ),
            ),
        ),
    ]
