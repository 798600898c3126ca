from django.contrib import admin
from django.utils.html import format_html

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from paperclip.lib.admin.cells import time_column
from paperclip.secrets import services
from paperclip.secrets.actions import DeleteSecret
from paperclip.secrets.models import Secret


@admin.register(Secret)
class SecretAdmin(BoardAdmin):
    summary = "Keys and passwords that agents and projects are given by reference."
    add_with = edit_with = "secret"
    buttons = [DeleteSecret]
    ordering = ["key"]
    list_display = ["name", "written_as", "latest_version", "changed", "company"]
    list_select_related = ["company"]
    list_filter = [BY_COMPANY]
    search_fields = ["name", "key", "description"]
    fields = ["company", "description", "written_as", "latest_version", "given_to"]

    changed = time_column("updated_at", "changed")

    @admin.display(description="reference")
    def written_as(self, secret: Secret) -> str:
        return format_html("<code>{}</code>", secret.reference)

    def given_to(self, secret: Secret) -> str | None:
        return services.names_of_users(services.users_by_secret(secret.company_id)[secret.id]) or None
