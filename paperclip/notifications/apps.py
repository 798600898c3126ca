from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "paperclip.notifications"
