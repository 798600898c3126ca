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
            name="Skill",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=paperclip.lib.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", paperclip.lib.db.fields.Line(max_length=200)),
                ("url_key", models.CharField(editable=False, max_length=100)),
                (
                    "description",
                    paperclip.lib.db.fields.Text(
                        blank=True, help_text="When to use it. Its agents see this on every run.", max_length=2000
                    ),
                ),
                ("body", paperclip.lib.db.fields.Text(blank=True, max_length=200000, verbose_name="instructions")),
                (
                    "header",
                    models.JSONField(
                        blank=True, default=dict, help_text="The rest of its front matter, such as its source."
                    ),
                ),
                ("agents", models.ManyToManyField(blank=True, related_name="skills", to="agents.agent")),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="skills",
                        to="agents.company",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SkillFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField()),
                ("content", models.BinaryField()),
                (
                    "skill",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="skills.skill",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(fields=("company", "url_key"), name="skill_url_key_unique"),
        ),
        migrations.AddConstraint(
            model_name="skillfile",
            constraint=models.UniqueConstraint(fields=("skill", "path"), name="skill_file_once"),
        ),
    ]
