import django_stubs_ext
from django.apps import AppConfig

# Lets Django's classes take type parameters at run time. It must come before any model is loaded.
django_stubs_ext.monkeypatch()


class AgentsConfig(AppConfig):
    name = "agents"
