import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

import paperclip.lib.db.fields
import paperclip.lib.schedule
import paperclip.secrets.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("goals", "0001_initial"),
        ("tasks", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Routine",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("title", paperclip.lib.db.fields.Line(max_length=500)),
                ("description", paperclip.lib.db.fields.Text(blank=True, max_length=200000)),
                (
                    "priority",
                    models.CharField(
                        choices=[("critical", "Critical"), ("high", "High"), ("medium", "Medium"), ("low", "Low")],
                        default="medium",
                        max_length=20,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("active", "Active"), ("paused", "Paused"), ("archived", "Archived")],
                        default="active",
                        max_length=20,
                    ),
                ),
                (
                    "concurrency_policy",
                    models.CharField(
                        choices=[
                            ("coalesce_if_active", "Join the open task"),
                            ("skip_if_active", "Skip while a task is open"),
                            ("always_enqueue", "Always make a task"),
                        ],
                        default="coalesce_if_active",
                        max_length=30,
                    ),
                ),
                (
                    "catch_up_policy",
                    models.CharField(
                        choices=[
                            ("skip_missed", "Fire once"),
                            ("enqueue_missed_with_cap", "Fire for each missed time"),
                        ],
                        default="skip_missed",
                        max_length=30,
                    ),
                ),
                (
                    "variables",
                    models.JSONField(blank=True, default=list, help_text="Each fills {{name}} in the title and brief."),
                ),
                (
                    "assignee_agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="routines",
                        to="agents.agent",
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="routines", to="agents.company"
                    ),
                ),
                (
                    "goal",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="goals.goal",
                    ),
                ),
                (
                    "parent_task",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tasks.task",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="goals.project",
                    ),
                ),
                (
                    "proposed_by",
                    models.ForeignKey(
                        editable=False,
                        help_text="Until the Board decides.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Firing",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("trigger_id", models.UUIDField(null=True)),
                ("source", models.CharField(max_length=20)),
                ("key", models.CharField(help_text="The hash of what makes a repeat a repeat.", max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("issue_created", "Task created"),
                            ("coalesced", "Coalesced"),
                            ("skipped", "Skipped"),
                            ("failed", "Failed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("error", paperclip.lib.db.fields.Text(blank=True)),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tasks.task",
                    ),
                ),
                (
                    "routine",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="firings",
                        to="routines.routine",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trigger",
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
                    "kind",
                    models.CharField(
                        choices=[("schedule", "Schedule"), ("webhook", "Webhook"), ("api", "On demand")], max_length=20
                    ),
                ),
                ("label", paperclip.lib.db.fields.Line(blank=True, max_length=120)),
                ("enabled", models.BooleanField(default=True)),
                (
                    "cron_expression",
                    models.CharField(blank=True, max_length=200, validators=[paperclip.lib.schedule.validate_cron]),
                ),
                (
                    "timezone",
                    models.CharField(
                        default="UTC", max_length=64, validators=[paperclip.lib.db.fields.validate_timezone]
                    ),
                ),
                (
                    "signing_mode",
                    models.CharField(
                        choices=[
                            ("bearer", "Bearer token"),
                            ("hmac_sha256", "HMAC with a timestamp"),
                            ("github_hmac", "GitHub signature"),
                            ("none", "None: the address is the secret"),
                        ],
                        default="bearer",
                        max_length=20,
                    ),
                ),
                ("replay_window_sec", models.PositiveSmallIntegerField(default=300)),
                ("public_id", models.CharField(editable=False, max_length=48, null=True, unique=True)),
                ("secret", paperclip.secrets.encryption.EncryptedText(blank=True, editable=False)),
                ("next_run_at", models.DateTimeField(editable=False, null=True)),
                ("last_fired_at", models.DateTimeField(editable=False, null=True)),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.company",
                    ),
                ),
                (
                    "routine",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="triggers", to="routines.routine"
                    ),
                ),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="routine",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="a7ee021f7217c13c024b90b532d01c0cef67d870",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_d8231",
                    table="routines_routine",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(fields=["routine", "-created_at"], name="firing_by_routine"),
        ),
        migrations.AddConstraint(
            model_name="firing",
            constraint=models.UniqueConstraint(fields=("routine", "key"), name="firing_once"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="firing",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="5aa3bc030c09a15905d8467a6f7c8cc9b798f3c3",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_1e9ce",
                    table="routines_firing",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="trigger",
            index=models.Index(
                condition=models.Q(("next_run_at__isnull", False)), fields=["next_run_at"], name="trigger_due"
            ),
        ),
    ]
