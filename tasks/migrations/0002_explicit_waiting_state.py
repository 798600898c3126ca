from django.conf import settings
from django.db import migrations, models

# Release 1 told a wait on a request by its sentence, and kept two kinds of run in `blocked_run_id`.
FILL_NEW_COLUMNS = """
UPDATE tasks_task SET waits_on_request = true
WHERE status = 'blocked' AND waiting_on = 'board' AND waiting_reason = 'blocked' AND open_requests > 0
    AND breaker = '' AND blocked_reason = 'Waiting for the Board to decide on a request.';
UPDATE tasks_task SET context_used_run_id = blocked_run_id, blocked_run_id = NULL
WHERE ready AND blocked_run_id IS NOT NULL;
"""
RESTORE_OLD_COLUMN = """
UPDATE tasks_task SET blocked_run_id = context_used_run_id WHERE context_used_run_id IS NOT NULL;
SET CONSTRAINTS ALL IMMEDIATE;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0001_initial"),
        ("goals", "0001_initial"),
        ("tasks", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="task",
            name="task_ready",
        ),
        migrations.RemoveIndex(
            model_name="task",
            name="task_escalated",
        ),
        migrations.AddField(
            model_name="task",
            name="context_used_run_id",
            field=models.UUIDField(
                blank=True, help_text="The run that has commented on its new context, with no checkout.", null=True
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="waits_on_request",
            field=models.BooleanField(default=False, help_text="It is blocked on an approval or a question."),
        ),
        migrations.AlterField(
            model_name="task",
            name="blocked_run_id",
            field=models.UUIDField(blank=True, help_text="The run that blocked it.", null=True),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                models.F("assignee_agent"),
                models.F("company"),
                models.Case(
                    models.When(models.Q(("status", "in_progress")), then=0),
                    models.When(models.Q(("status", "blocked")), then=3),
                    default=4,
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
                models.Case(models.When(models.Q(("waiting_reason", "review")), then=2), default=1),
                models.F("priority_rank"),
                models.F("created_at"),
                condition=models.Q(("waiting_reason__in", ("blocked", "review", "stalled"))),
                name="task_escalated",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("waits_on_request", False),
                    models.Q(("open_requests__gt", 0), ("status", "blocked"), ("waiting_on", "board")),
                    _connector="OR",
                ),
                name="task_request_wait_has_request",
            ),
        ),
        migrations.RunSQL(FILL_NEW_COLUMNS, RESTORE_OLD_COLUMN),
    ]
