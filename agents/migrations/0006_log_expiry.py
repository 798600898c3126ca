from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agents", "0005_budget_bounds")]

    operations = [
        migrations.AddField(
            model_name="run",
            name="log_expired_at",
            field=models.DateTimeField(editable=False, help_text="When its log was deleted for age.", null=True),
        ),
    ]
