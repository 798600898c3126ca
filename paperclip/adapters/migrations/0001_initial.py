import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import paperclip.lib.db.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CoolDown",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(max_length=64)),
                (
                    "fallback_model",
                    models.CharField(blank=True, help_text="Empty where a usual model was refused.", max_length=200),
                ),
                ("until", models.DateTimeField()),
                ("reason", paperclip.lib.db.fields.Text()),
                (
                    "strikes",
                    models.PositiveIntegerField(default=0, help_text="Limits in a row with no answer between them."),
                ),
                (
                    "waiting_ids",
                    paperclip.lib.db.fields.IdList(
                        base_field=models.UUIDField(),
                        blank=True,
                        default=list,
                        editable=False,
                        help_text="Agents, in the order in which they resume.",
                        size=None,
                    ),
                ),
                ("board_was_told", models.BooleanField(default=False)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("account", "fallback_model"), name="cool_down_once")],
            },
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task_id", models.UUIDField(help_text="Empty for runs with an empty inbox.", null=True)),
                (
                    "setting",
                    models.CharField(
                        help_text="A digest of the account and directory that it belongs to.", max_length=64
                    ),
                ),
                ("session_id", models.CharField(max_length=200)),
                (
                    "characters",
                    models.PositiveBigIntegerField(default=0, help_text="Of its prompts, answers and tool results."),
                ),
                ("booked", models.JSONField(default=dict, help_text="What runs have been charged for it so far.")),
                ("used_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="agents.agent"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "task_id"), name="conversation_per_agent_and_task")
                ],
            },
        ),
    ]
