from importlib import import_module

from django.apps import AppConfig
from django.conf import settings
from django.db.backends.signals import connection_created

from paperclip.lib.db.times import read_times_quickly
from paperclip.stack.pool import ConnectionWithTimeouts


class PaperclipConfig(AppConfig):
    name = "paperclip"

    def ready(self) -> None:
        import_module("paperclip.celery")
        connection_created.connect(read_times_quickly)
        # This is not in the settings, because beat reads those and has no use for the database driver.
        if pool := settings.DATABASES["default"]["OPTIONS"].get("pool"):
            pool["connection_class"] = ConnectionWithTimeouts
