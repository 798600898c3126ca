import datetime

import django.contrib.postgres.fields
import django.core.serializers.json
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import paperclip.lib.db.fields
import paperclip.lib.schedule


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Company",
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
                ("description", paperclip.lib.db.fields.Text(blank=True, max_length=200000)),
                (
                    "status",
                    models.CharField(
                        choices=[("active", "Active"), ("paused", "Paused"), ("archived", "Archived")],
                        default="active",
                        max_length=20,
                    ),
                ),
                (
                    "task_prefix",
                    models.CharField(
                        max_length=10,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Z][A-Z0-9]{1,9}\\Z", "Use 2 to 10 capital letters or digits, such as ACME."
                            )
                        ],
                    ),
                ),
                ("task_counter", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "timezone",
                    models.CharField(
                        default="UTC", max_length=64, validators=[paperclip.lib.db.fields.validate_timezone]
                    ),
                ),
                (
                    "digest_time",
                    models.TimeField(
                        blank=True,
                        default=datetime.time(10, 0),
                        help_text="Local time of the daily digest. Empty turns it off.",
                        null=True,
                    ),
                ),
                (
                    "require_review",
                    models.BooleanField(default=False, help_text="Every task is reviewed before it is done."),
                ),
                (
                    "webhook_events",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=40),
                        default=list,
                        editable=False,
                        help_text="The event types that its webhooks want, kept here so that asking costs no query.",
                        size=None,
                    ),
                ),
                (
                    "escalate_after_sec",
                    models.PositiveIntegerField(
                        default=1800,
                        help_text="Seconds that a task may wait before it moves one level up.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_idle_runs",
                    models.PositiveIntegerField(
                        default=3,
                        help_text="Runs in a row that achieve nothing before the agent is stopped.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_failed_runs",
                    models.PositiveIntegerField(
                        default=3,
                        help_text="Failed or silent runs in a row on one task before it is escalated.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_agent_wakes",
                    models.PositiveIntegerField(
                        default=10,
                        help_text="Agent-to-agent wakes on one task, with no progress, before it is escalated.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_returns",
                    models.PositiveIntegerField(
                        default=3,
                        help_text="Returns of one task before it escalates one level higher.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_returns_before_board",
                    models.PositiveIntegerField(
                        default=5,
                        help_text="Returns of one task before it goes to the Board.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_task_runs",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="Runs on one task, with no progress, before it goes to the Board.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_delegation_depth",
                    models.PositiveIntegerField(
                        default=8,
                        help_text="How deep agents may delegate.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_tasks_per_run",
                    models.PositiveIntegerField(
                        default=50,
                        help_text="How many tasks one run may create.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "companies",
            },
        ),
        migrations.CreateModel(
            name="IdempotentReply",
            fields=[
                ("key_hash", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("body", models.BinaryField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Agent",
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
                ("name", paperclip.lib.db.fields.Line(max_length=100)),
                ("url_key", models.CharField(editable=False, max_length=100)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("ceo", "CEO"),
                            ("cto", "CTO"),
                            ("cmo", "CMO"),
                            ("cfo", "CFO"),
                            ("security", "Security"),
                            ("engineer", "Engineer"),
                            ("designer", "Designer"),
                            ("pm", "PM"),
                            ("qa", "QA"),
                            ("devops", "DevOps"),
                            ("researcher", "Researcher"),
                            ("general", "General"),
                        ],
                        default="general",
                        max_length=20,
                    ),
                ),
                ("title", paperclip.lib.db.fields.Line(blank=True, max_length=200)),
                ("icon", paperclip.lib.db.fields.Line(blank=True, max_length=50)),
                ("capabilities", paperclip.lib.db.fields.Text(blank=True, max_length=200000)),
                ("instructions", paperclip.lib.db.fields.Text(blank=True, max_length=200000)),
                ("metadata", models.JSONField(blank=True, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("idle", "Idle"),
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("error", "Error"),
                            ("pending_approval", "Pending approval"),
                            ("terminated", "Terminated"),
                        ],
                        default="idle",
                        max_length=20,
                    ),
                ),
                ("status_note", paperclip.lib.db.fields.Text(blank=True, help_text="Why it is stopped.")),
                (
                    "pause_reason",
                    models.CharField(
                        blank=True,
                        choices=[("manual", "Manual"), ("budget", "Budget"), ("import", "Import")],
                        max_length=20,
                    ),
                ),
                ("paused_at", models.DateTimeField(blank=True, null=True)),
                ("adapter_type", models.CharField(default="process", max_length=50)),
                ("adapter_config", models.JSONField(blank=True, default=dict)),
                ("run_cap_micros", models.PositiveBigIntegerField(default=0, help_text="Per run. 0 means no limit.")),
                (
                    "worker_queue",
                    models.CharField(
                        blank=True,
                        default="",
                        help_text="Only workers started with this --queue launch it. Empty: any worker.",
                        max_length=50,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9][a-z0-9_-]{0,49}\\Z",
                                "A queue's name has up to 50 small letters, digits, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                ("timer_enabled", models.BooleanField(default=True)),
                (
                    "interval_sec",
                    models.PositiveIntegerField(default=300, validators=[django.core.validators.MinValueValidator(1)]),
                ),
                (
                    "cron",
                    models.CharField(
                        blank=True,
                        help_text="Five fields. Replaces the interval.",
                        max_length=200,
                        validators=[paperclip.lib.schedule.validate_cron],
                    ),
                ),
                (
                    "timezone",
                    models.CharField(
                        default="UTC", max_length=64, validators=[paperclip.lib.db.fields.validate_timezone]
                    ),
                ),
                ("wake_on_demand", models.BooleanField(default=True, help_text="Wake as soon as there is work.")),
                (
                    "proactive",
                    models.BooleanField(default=False, help_text="Run on the timer even with an empty inbox."),
                ),
                ("next_timer_at", models.DateTimeField(editable=False, null=True)),
                ("last_heartbeat_at", models.DateTimeField(editable=False, null=True)),
                ("backoff_level", models.PositiveIntegerField(default=0, editable=False)),
                ("backoff_until", models.DateTimeField(editable=False, null=True)),
                (
                    "recheck_at",
                    models.DateTimeField(editable=False, help_text="Ticks leave its wakes until then.", null=True),
                ),
                ("idle_runs", models.PositiveIntegerField(default=0, editable=False)),
                ("skipped_wakes", models.PositiveBigIntegerField(default=0, editable=False)),
                ("last_skip_reason", models.CharField(blank=True, editable=False, max_length=40)),
                (
                    "reports_to",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reports",
                        to="agents.agent",
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agents",
                        to="agents.company",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AgentKey",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("token_hash", models.CharField(editable=False, max_length=64, unique=True)),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                ("name", paperclip.lib.db.fields.Line(default="default", max_length=100)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="keys", to="agents.agent"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="BoardToken",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("token_hash", models.CharField(editable=False, max_length=64, unique=True)),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                ("name", paperclip.lib.db.fields.Line(default="default", max_length=100)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="board_tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="members",
                        to="agents.company",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "Board member",
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("kind", models.CharField(max_length=40)),
                ("title", paperclip.lib.db.fields.Text()),
                ("body", paperclip.lib.db.fields.Text(blank=True)),
                ("path", models.TextField(help_text="The page to link to.")),
                (
                    "event",
                    models.JSONField(
                        encoder=django.core.serializers.json.DjangoJSONEncoder,
                        help_text="Set only on what is for webhooks.",
                        null=True,
                    ),
                ),
                ("dispatched_at", models.DateTimeField(null=True)),
                (
                    "company",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="notices", to="agents.company"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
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
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("timed_out", "Timed out"),
                            ("interrupted", "Interrupted"),
                        ],
                        default="queued",
                        max_length=20,
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("timer", "Timer"),
                            ("assignment", "Assignment"),
                            ("on_demand", "On demand"),
                            ("automation", "Automation"),
                        ],
                        max_length=20,
                    ),
                ),
                ("context", models.JSONField(default=dict, help_text="Why it woke, and how its last run ended.")),
                (
                    "inbox_task_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(),
                        blank=True,
                        default=list,
                        editable=False,
                        help_text="The head of its inbox when it was admitted.",
                        size=None,
                    ),
                ),
                (
                    "remote",
                    models.BooleanField(default=False, help_text="No worker watches it: it stays open until `finish`."),
                ),
                ("token_hash", models.CharField(editable=False, max_length=64, null=True)),
                ("lease_expires_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("exit_code", models.IntegerField(null=True)),
                ("signal", models.CharField(blank=True, max_length=20)),
                ("error", paperclip.lib.db.fields.Text(blank=True)),
                ("error_code", models.CharField(blank=True, max_length=50)),
                ("stdout_excerpt", paperclip.lib.db.fields.Text(blank=True)),
                ("stderr_excerpt", paperclip.lib.db.fields.Text(blank=True)),
                (
                    "log_expired_at",
                    models.DateTimeField(editable=False, help_text="When its log was deleted for age.", null=True),
                ),
                (
                    "allowance_micros",
                    models.PositiveBigIntegerField(help_text="What its cap and budgets left it.", null=True),
                ),
                ("usage", models.JSONField(blank=True, default=dict, help_text="The total of its booked costs.")),
                ("silent", models.BooleanField(default=False, help_text="It held a task and left no comment on it.")),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="agents.agent",
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="agents.company",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Activity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor_name", paperclip.lib.db.fields.Line(max_length=200)),
                ("action", models.CharField(max_length=60)),
                ("entity_type", models.CharField(max_length=30)),
                ("entity_id", models.UUIDField()),
                ("entity_name", paperclip.lib.db.fields.Line(max_length=200)),
                ("from_status", models.CharField(blank=True, max_length=20)),
                ("to_status", models.CharField(blank=True, max_length=20)),
                (
                    "note",
                    paperclip.lib.db.fields.Text(
                        blank=True, help_text="The start of the comment that came with it, or a generated note."
                    ),
                ),
                ("comment_id", models.UUIDField(null=True)),
                ("details", models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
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
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.run",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "activity",
            },
        ),
        migrations.CreateModel(
            name="RunLogChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.PositiveBigIntegerField()),
                ("end", models.PositiveBigIntegerField()),
                ("content", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="log_chunks",
                        to="agents.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("token_hash", models.CharField(editable=False, max_length=64, unique=True)),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Wake",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("timer", "Timer"),
                            ("assignment", "Assignment"),
                            ("on_demand", "On demand"),
                            ("automation", "Automation"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reason", models.CharField(max_length=200)),
                ("task_id", models.UUIDField(null=True)),
                ("comment_id", models.UUIDField(null=True)),
                ("context", models.JSONField(default=dict, help_text="More for the run to know.")),
                (
                    "is_event",
                    models.BooleanField(default=True, help_text="Something new happened, so a back-off ends."),
                ),
                (
                    "is_manual",
                    models.BooleanField(
                        default=False, help_text="The Board asked, so an empty inbox is no reason to skip."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="wakes", to="agents.agent"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="agent",
            index=models.Index(
                condition=models.Q(("next_timer_at__isnull", False)), fields=["next_timer_at"], name="agent_timer_due"
            ),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(fields=("company", "url_key"), name="agent_url_key_unique"),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.CheckConstraint(
                condition=models.Q(("reports_to", models.F("id")), _negated=True), name="agent_not_own_manager"
            ),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["idle", "running", "paused", "error", "pending_approval", "terminated"])
                ),
                name="agent_status_known",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="agent",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="8d44e5a549c8555458b543be52bcbe0cd0df706e",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_ee221",
                    table="agents_agent",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("company", "user"), name="member_once"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(
                condition=models.Q(("dispatched_at__isnull", True)), fields=["id"], name="notice_pending"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "created_at"], name="run_by_agent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["company", "created_at"], name="run_by_company"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "created_at"], name="run_by_status"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("lease_expires_at__isnull", False)),
                fields=("agent",),
                name="run_one_live_per_agent",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("token_hash__isnull", False)), fields=("token_hash",), name="run_token_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("finished_at__isnull", True),
                        ("lease_expires_at__isnull", False),
                        ("status__in", ("queued", "running")),
                    ),
                    models.Q(
                        models.Q(("status__in", ("queued", "running")), _negated=True),
                        ("finished_at__isnull", False),
                        ("token_hash__isnull", True),
                    ),
                    _connector="OR",
                ),
                name="run_live_or_finished",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="run",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="631d1a3b74e13c07de523f822e8c05e2e7bf0bac",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_17522",
                    table="agents_run",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(fields=["company", "id"], name="activity_by_company"),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(fields=["entity_id", "id"], name="activity_by_entity"),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(
                condition=models.Q(("agent__isnull", False)), fields=["agent", "id"], name="activity_by_agent"
            ),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(condition=models.Q(("run__isnull", False)), fields=["run"], name="activity_by_run"),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(
                condition=models.Q(("user__isnull", False)), fields=["user", "id"], name="activity_by_user"
            ),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(
                condition=models.Q(("agent", None), ("user", None)), fields=["company", "id"], name="activity_by_system"
            ),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(
                condition=models.Q(("entity_type", "issue"), _negated=True),
                fields=["company", "id"],
                name="activity_beside_tasks",
            ),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(fields=["action", "id"], name="activity_by_action"),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(
                condition=models.Q(("to_status", ""), _negated=True),
                fields=["to_status", "id"],
                name="activity_by_move",
            ),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(fields=["company", "created_at"], name="activity_by_time"),
        ),
        migrations.AddConstraint(
            model_name="activity",
            constraint=models.CheckConstraint(
                condition=models.Q(("from_status", ""), models.Q(("note", ""), _negated=True), _connector="OR"),
                name="activity_move_has_note",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="activity",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="334ba5169786c51d038958da2723785a7522d76c",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_ee660",
                    table="agents_activity",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="runlogchunk",
            constraint=models.UniqueConstraint(fields=("run", "end"), name="log_chunk_once"),
        ),
    ]
