from django.conf import settings
from django.db import migrations, models

ROLES = [("viewer", "Viewer"), ("commenter", "Commenter"), ("member", "Member"), ("admin", "Admin")]


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        # People who are on a Board already could do everything, so they become admins.
        migrations.AddField("member", "role", models.CharField(choices=ROLES, default="admin", max_length=10)),
        migrations.AlterField("member", "role", models.CharField(choices=ROLES, default="member", max_length=10)),
        migrations.AddField(
            "signinlink",
            "made_by",
            models.ForeignKey(
                settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+", help_text="Empty for a command."
            ),
        ),
    ]
