from importlib import import_module

from django.apps import AppConfig
from django.conf import settings

from paperclip.stack.pool import ConnectionWithTimeouts


class PaperclipConfig(AppConfig):
    name = "paperclip"

    def ready(self) -> None:
        import_module("paperclip.celery")
        # This is not in the settings, because beat reads those and has no use for the database driver.
        if pool := settings.DATABASES["default"]["OPTIONS"].get("pool"):
            pool["connection_class"] = ConnectionWithTimeouts
