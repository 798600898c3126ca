from django.contrib import admin
from django.utils.html import format_html

from agents.admin.actions import Confirmation, RowAction
from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.admin.forms import ServiceForm
from paperclip.lib.admin.cells import time_column
from paperclip.secrets import services
from paperclip.secrets.forms import ValueField
from paperclip.secrets.models import Secret


class SecretForm(ServiceForm):
    create_service = services.create_secret
    update_service = services.update_secret
    COLUMNS = {"value": ("latest_version",)}

    value = ValueField()

    def prepare(self) -> None:
        if not self.adding:
            self.fields["value"] = ValueField.replacement()

    def describe_stored(self, name: str) -> str:
        return f"version {self.instance.latest_version}" if name == "value" else super().describe_stored(name)


@admin.register(Secret)
class SecretAdmin(BoardAdmin):
    summary = "Keys and passwords that agents are given by reference."
    form = SecretForm
    row_actions = [
        RowAction(
            "delete",
            "Delete",
            "deleted",
            lambda actor, row: services.delete_secret(actor=actor, secret_id=row.id),
            form=Confirmation,
            explanation="Every version is erased. A secret that an agent is given cannot be deleted.",
            on_page=False,
            is_drastic=True,
        )
    ]
    ordering = ["key"]
    list_display = ["name", "written_as", "latest_version", "changed", "company"]
    list_select_related = ["company"]
    list_filter = [BY_COMPANY]
    search_fields = ["name", "key", "description"]
    fields = ["company", "name", "description", "value", "written_as", "latest_version", "given_to"]
    readonly_fields = ["written_as", "latest_version", "given_to"]

    changed = time_column("updated_at", "changed")

    @admin.display(description="reference")
    def written_as(self, secret: Secret) -> str:
        return format_html("<code>{}</code>", secret.reference)

    def given_to(self, secret: Secret) -> str | None:
        return ", ".join(map(str, services.users_by_secret(secret.company_id)[secret.id])) or None
