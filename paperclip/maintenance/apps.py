from typing import Any

from django.apps import AppConfig, apps
from django.db.models.signals import pre_migrate

from paperclip.maintenance.automatic_backups import back_up_before_migration


def back_up_first(plan: list[Any], **details: Any) -> None:
    if plan:
        back_up_before_migration()


class MaintenanceConfig(AppConfig):
    name = "paperclip.maintenance"

    def ready(self) -> None:
        # A signal also covers `manage.py migrate`. Django sends it once for each app, so only one sender is used.
        pre_migrate.connect(back_up_first, sender=apps.get_app_config("agents"))
