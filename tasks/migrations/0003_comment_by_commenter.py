from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tasks", "0002_explicit_waiting_state")]

    operations = [
        migrations.AddField(
            "comment",
            "by_commenter",
            models.BooleanField(default=False, db_default=False, help_text="Its author could decide nothing."),
        )
    ]
