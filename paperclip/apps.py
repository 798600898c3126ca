from importlib import import_module

from django.apps import AppConfig


class PaperclipConfig(AppConfig):
    name = "paperclip"

    def ready(self) -> None:
        import_module("paperclip.celery")
