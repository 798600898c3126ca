from django.db import migrations, models

ROLES = [("viewer", "Viewer"), ("commenter", "Commenter"), ("member", "Member"), ("admin", "Admin")]


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial")]

    operations = [
        # People who are on a Board already could do everything, so they become admins.
        migrations.AddField("member", "role", models.CharField(choices=ROLES, default="admin", max_length=10)),
        migrations.AlterField("member", "role", models.CharField(choices=ROLES, default="member", max_length=10)),
    ]
