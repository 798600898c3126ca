import django_stubs_ext
from django.apps import AppConfig
from django.db.backends.signals import connection_created

from paperclip.lib.db.times import read_times_quickly

# Lets Django's classes take type parameters at run time. It must come before any model is loaded.
django_stubs_ext.monkeypatch()


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        connection_created.connect(read_times_quickly)
