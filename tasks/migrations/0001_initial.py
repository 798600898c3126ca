import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import paperclip.lib.db.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("goals", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Task",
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
                ("number", models.PositiveIntegerField(editable=False)),
                ("identifier", models.CharField(editable=False, max_length=24)),
                ("title", paperclip.lib.db.fields.Line(max_length=500)),
                ("description", paperclip.lib.db.fields.Text(blank=True, max_length=200000)),
                ("brief_is_vague", models.BooleanField(default=False, editable=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("backlog", "Backlog"),
                            ("todo", "To do"),
                            ("in_progress", "In progress"),
                            ("in_review", "In review"),
                            ("blocked", "Blocked"),
                            ("done", "Done"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="backlog",
                        max_length=20,
                    ),
                ),
                (
                    "priority",
                    models.CharField(
                        choices=[("critical", "Critical"), ("high", "High"), ("medium", "Medium"), ("low", "Low")],
                        default="medium",
                        max_length=20,
                    ),
                ),
                (
                    "priority_rank",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Case(
                            models.When(priority="critical", then=0),
                            models.When(priority="high", then=1),
                            models.When(priority="medium", then=2),
                            models.When(priority="low", then=3),
                        ),
                        output_field=models.SmallIntegerField(),
                    ),
                ),
                (
                    "has_links",
                    models.BooleanField(default=False, help_text="It has had a parent, subtask, blocker or waiter."),
                ),
                ("has_materials", models.BooleanField(default=False, help_text="It has had a document or file.")),
                (
                    "label_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(), blank=True, default=list, editable=False, size=None
                    ),
                ),
                ("comment_count", models.PositiveIntegerField(default=0)),
                ("origin_id", models.UUIDField(blank=True, help_text="The routine that made it.", null=True)),
                ("request_depth", models.PositiveIntegerField(default=0)),
                ("billing_code", paperclip.lib.db.fields.Line(blank=True, max_length=200)),
                (
                    "offered_to_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(), blank=True, default=list, editable=False, size=None
                    ),
                ),
                ("checked_out_at", models.DateTimeField(blank=True, null=True)),
                (
                    "worker_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(),
                        blank=True,
                        default=list,
                        editable=False,
                        help_text="Agents that ever checked it out.",
                        size=None,
                    ),
                ),
                (
                    "past_assignee_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(),
                        blank=True,
                        default=list,
                        editable=False,
                        help_text="Agents that it was ever assigned to.",
                        size=None,
                    ),
                ),
                (
                    "participant_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(),
                        blank=True,
                        default=list,
                        editable=False,
                        help_text="Agents that were mentioned, or asked to review or unblock it.",
                        size=None,
                    ),
                ),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("completed_at", models.DateTimeField(blank=True, null=True)),
                ("cancelled_at", models.DateTimeField(blank=True, null=True)),
                (
                    "ready",
                    models.BooleanField(
                        default=False, help_text="Its assignee, or whoever it is offered to, can take it now."
                    ),
                ),
                (
                    "waiting_on",
                    models.CharField(
                        blank=True,
                        choices=[("agent", "Agent"), ("user", "User"), ("board", "Board"), ("tasks", "Tasks")],
                        max_length=10,
                    ),
                ),
                (
                    "waiting_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("backlog", "To be assigned"),
                            ("work", "To be worked on"),
                            ("tasks", "For other tasks"),
                            ("blocked", "Blocked"),
                            ("review", "For review"),
                            ("stalled", "Stalled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("waiting_since", models.DateTimeField(blank=True, null=True)),
                (
                    "check_at",
                    models.DateTimeField(blank=True, help_text="When to escalate it, or remind the Board.", null=True),
                ),
                ("blocked_at", models.DateTimeField(blank=True, null=True)),
                ("blocked_reason", paperclip.lib.db.fields.Text(blank=True, help_text="Why it is blocked or stalled.")),
                (
                    "blocked_run_id",
                    models.UUIDField(blank=True, help_text="The run that last found it blocked.", null=True),
                ),
                (
                    "open_requests",
                    models.PositiveIntegerField(default=0, help_text="Undecided approvals and questions."),
                ),
                ("unblock_descriptor", models.JSONField(blank=True, null=True)),
                ("execution_policy", models.JSONField(blank=True, null=True)),
                ("review_stage", models.PositiveSmallIntegerField(default=0)),
                ("review_outcome", models.CharField(blank=True, max_length=20)),
                ("changes_requested_count", models.PositiveIntegerField(default=0)),
                (
                    "breaker",
                    models.CharField(
                        blank=True, help_text="The breaker that tripped, until it is answered.", max_length=30
                    ),
                ),
                ("times_blocked", models.PositiveIntegerField(default=0)),
                ("returns", models.PositiveIntegerField(default=0)),
                ("failed_runs", models.PositiveIntegerField(default=0)),
                ("agent_wakes", models.PositiveIntegerField(default=0)),
                ("runs_without_progress", models.PositiveIntegerField(default=0)),
                ("bypass_attempts", models.PositiveIntegerField(default=0)),
                (
                    "assignee_agent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="agents.agent",
                    ),
                ),
                (
                    "assignee_user",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "checkout_run",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="held_tasks",
                        to="agents.run",
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="agents.company",
                    ),
                ),
                (
                    "created_by_agent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "created_by_run",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.run",
                    ),
                ),
                (
                    "created_by_user",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "goal",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="goals.goal",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="subtasks",
                        to="tasks.task",
                    ),
                ),
                (
                    "policy_author",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        help_text="Empty for the Board.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="goals.project",
                    ),
                ),
                (
                    "receiver",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        help_text="Who got it in that team.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        help_text="Who sent it into another team.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "waiting_agent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("number", models.PositiveIntegerField(help_text="Its place in the thread, from 1.")),
                ("body", paperclip.lib.db.fields.Text(max_length=200000)),
                ("words", django.contrib.postgres.search.SearchVectorField(editable=False)),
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
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="comments",
                        to="tasks.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("removed_at", models.DateTimeField(editable=False, null=True)),
                (
                    "key",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z0-9][a-z0-9_-]*\\Z", "Use lower-case letters, digits, _ and -."
                            )
                        ],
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
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("number", models.PositiveIntegerField()),
                ("title", paperclip.lib.db.fields.Line(blank=True, max_length=500)),
                ("body", paperclip.lib.db.fields.Text(blank=True, max_length=200000)),
                ("change_summary", paperclip.lib.db.fields.Line(blank=True, max_length=500)),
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
                    "document",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="tasks.document",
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
            ],
        ),
        migrations.AddField(
            model_name="document",
            name="latest",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tasks.revision"
            ),
        ),
        migrations.CreateModel(
            name="TaskWords",
            fields=[
                (
                    "task",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="search_entry",
                        serialize=False,
                        to="tasks.task",
                    ),
                ),
                ("words", django.contrib.postgres.search.SearchVectorField()),
            ],
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="agents.agent"
                    ),
                ),
                (
                    "comment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tasks.comment",
                    ),
                ),
                (
                    "shown_to_run",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.run",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="mentions", to="tasks.task"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="document",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="%(class)ss", to="tasks.task"
            ),
        ),
        migrations.CreateModel(
            name="Dependency",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "set_by_agent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "blocker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="dependents", to="tasks.task"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="dependencies",
                        to="tasks.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("removed_at", models.DateTimeField(editable=False, null=True)),
                ("filename", paperclip.lib.db.fields.Line(max_length=255)),
                ("content_type", models.CharField(max_length=100)),
                ("byte_size", models.PositiveIntegerField()),
                ("sha256", models.CharField(max_length=64)),
                ("file", models.FileField(editable=False, max_length=200, upload_to="")),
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
                    "comment",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attachments",
                        to="tasks.comment",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="%(class)ss", to="tasks.task"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WorkProduct",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("removed_at", models.DateTimeField(editable=False, null=True)),
                ("type", paperclip.lib.db.fields.Line(max_length=50)),
                ("provider", paperclip.lib.db.fields.Line(max_length=100)),
                ("title", paperclip.lib.db.fields.Line(max_length=500)),
                ("url", models.URLField(blank=True, max_length=2000)),
                ("summary", paperclip.lib.db.fields.Text(blank=True, max_length=2000)),
                ("metadata", models.JSONField(blank=True, null=True)),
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
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="%(class)ss", to="tasks.task"
                    ),
                ),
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
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", paperclip.lib.db.fields.Line(max_length=48)),
                (
                    "color",
                    models.CharField(
                        default="#6b7280",
                        max_length=7,
                        validators=[
                            django.core.validators.RegexValidator("^#[0-9a-fA-F]{6}\\Z", "Use the form #rrggbb.")
                        ],
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="labels",
                        to="agents.company",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("company"), django.db.models.functions.text.Lower("name"), name="label_name_unique"
                    )
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="label",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="8b29244aa3e7772e99096a55de5ef94e924f98e2",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_719f1",
                    table="tasks_label",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("document", "number"), name="revision_number_unique"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="revision",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="568ff5adcdf25f4b0499e9173541612d478f3c73",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_c4098",
                    table="tasks_revision",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="taskwords",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["words"], gin_pending_list_limit=128, name="task_words"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["company", "priority_rank", "-updated_at"], name="task_by_company"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["company", "status", "priority_rank", "-updated_at"], name="task_by_status"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["company", "updated_at"], name="task_by_change"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["goal", "company", "status", "priority_rank"], name="task_by_goal"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("billing_code", ""), _negated=True),
                fields=["billing_code", "priority_rank", "-updated_at"],
                name="task_by_code",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("waiting_on", ""), _negated=True),
                fields=["waiting_on", "priority_rank", "-updated_at"],
                name="task_by_party",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("waiting_agent__isnull", False)),
                fields=["waiting_agent"],
                name="task_by_waiting_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("assignee_agent__isnull", False)),
                fields=["assignee_agent", "priority_rank", "-updated_at"],
                name="task_by_assignee_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("assignee_user__isnull", False)),
                fields=["assignee_user"],
                name="task_by_assignee_user",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("project__isnull", False)),
                fields=["project", "priority_rank", "-updated_at"],
                name="task_by_project",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(condition=models.Q(("parent__isnull", False)), fields=["parent"], name="task_by_parent"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("created_by_agent__isnull", False)),
                fields=["created_by_agent", "created_by_run"],
                name="task_by_created_by_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("check_at__isnull", False)), fields=["check_at"], name="task_by_check_at"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("origin_id__isnull", False)),
                fields=["origin_id", "status"],
                name="task_by_origin_id",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("completed_at__isnull", False)),
                fields=["company", "completed_at"],
                name="task_done",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("status__in", ("backlog", "todo", "in_progress", "in_review", "blocked"))),
                fields=["company", "status"],
                include=(
                    "goal",
                    "priority",
                    "assignee_agent",
                    "assignee_user",
                    "offered_to_ids",
                    "brief_is_vague",
                    "bypass_attempts",
                    "blocked_at",
                    "waiting_reason",
                    "waiting_on",
                    "waiting_agent",
                ),
                name="task_open",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                models.F("assignee_agent"),
                models.F("company"),
                models.Case(
                    models.When(status="in_progress", then=0), models.When(status="blocked", then=1), default=2
                ),
                models.F("priority_rank"),
                models.F("created_at"),
                condition=models.Q(("ready", True)),
                name="task_ready",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                models.F("waiting_agent"),
                models.F("company"),
                models.Case(models.When(then=1, waiting_reason="review"), default=0),
                models.F("priority_rank"),
                models.F("created_at"),
                condition=models.Q(("waiting_reason__in", ("blocked", "review", "stalled"))),
                name="task_escalated",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("parent__isnull", False)), fields=["ancestor_ids"], name="task_by_ancestor"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["label_ids", "offered_to_ids", "participant_ids", "past_assignee_ids"],
                gin_pending_list_limit=128,
                name="task_by_listed_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("identifier",), name="task_identifier_unique"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("company", "number"), name="task_number_unique"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["backlog", "todo", "in_progress", "in_review", "blocked", "done", "cancelled"])
                ),
                name="task_status_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("priority__in", ["critical", "high", "medium", "low"])), name="task_priority_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("parent", models.F("id")), _negated=True), name="task_not_own_parent"
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("assignee_agent", None), ("assignee_user", None), _connector="OR"),
                name="task_one_assignee",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status__in", ["todo", "in_progress"]), _negated=True),
                    ("assignee_agent__isnull", False),
                    ("assignee_user__isnull", False),
                    models.Q(("status", "todo"), models.Q(("offered_to_ids", []), _negated=True)),
                    _connector="OR",
                ),
                name="task_active_is_somebodys",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("checkout_run", None),
                    models.Q(("assignee_user", None), ("status", "in_progress")),
                    _connector="OR",
                ),
                name="task_held_is_in_progress",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("ready", False), ("status__in", ("done", "cancelled")), ("waiting_on", "")),
                    models.Q(
                        models.Q(("status__in", ("done", "cancelled")), _negated=True),
                        models.Q(("waiting_on", ""), _negated=True),
                    ),
                    _connector="OR",
                ),
                name="task_open_waits_on_someone",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("waiting_on", "agent"), _negated=True),
                    ("check_at__isnull", False),
                    ("checkout_run__isnull", False),
                    _connector="OR",
                ),
                name="task_agent_has_deadline",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status", "done"), _negated=True), ("completed_at__isnull", False), _connector="OR"
                ),
                name="task_done_has_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("requester", None), models.Q(("billing_code", ""), _negated=True), _connector="OR"),
                name="task_cross_team_is_billed",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="task",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="93ccd44706c87de3a43de6e706dd9638d10b89e1",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_e204c",
                    table="tasks_task",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(condition=models.Q(("shown_to_run", None)), fields=["agent"], name="mention_unseen"),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(fields=("task", "key"), name="document_key_unique"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="document",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="2028746052b6c8c6df277bf20d237034f100df09",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_9ef82",
                    table="tasks_document",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="dependency",
            constraint=models.UniqueConstraint(fields=("task", "blocker"), name="dependency_once"),
        ),
        migrations.AddConstraint(
            model_name="dependency",
            constraint=models.CheckConstraint(
                condition=models.Q(("task", models.F("blocker")), _negated=True), name="dependency_not_on_itself"
            ),
        ),
        migrations.AddIndex(
            model_name="comment",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["words"], gin_pending_list_limit=128, name="comment_words"
            ),
        ),
        migrations.AddConstraint(
            model_name="comment",
            constraint=models.UniqueConstraint(fields=("task", "number"), name="comment_number_unique"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="comment",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="365d78184720f0e57d10f02e0373cef431ecf53d",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_195a8",
                    table="tasks_comment",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attachment",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="f857b13bbcb1e2f5169b4e89c03570ad12dfed40",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_6cc0c",
                    table="tasks_attachment",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="workproduct",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="ad0d66cd93f31106b83b3ec6904edff4f0999721",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_783f6",
                    table="tasks_workproduct",
                    when="BEFORE",
                ),
            ),
        ),
    ]
