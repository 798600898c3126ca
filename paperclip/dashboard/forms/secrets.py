from typing import Any

from django import forms

from agents.forms.base import EditForm
from paperclip.lib.forms import PRIVATE, Prose, model_field
from paperclip.secrets.models import Secret
from paperclip.secrets.services import create_secret, update_secret


class WriteOnly(forms.Textarea):
    """A textarea, since keys in PEM have several lines. A form with errors does not send the value back."""

    def format_value(self, value: Any) -> None:
        return None


class SecretForm(EditForm):
    name = model_field(Secret, "name")
    value = Prose(
        required=True,
        widget=WriteOnly({"rows": 2, "spellcheck": "false", **PRIVATE}),
        help_text="It is encrypted, and never shown again.",
    )
    description = model_field(Secret, "description", widget=forms.Textarea({"rows": 2}))

    def prepare(self) -> None:
        if self.row:
            field = self.fields["value"]
            field.label, field.required, field.help_text = "New value", False, "Leave this empty to keep the value."

    def stored(self, name: str) -> Any:
        return "" if name == "value" else super().stored(name)

    def behind(self, name: str) -> Any:
        return name == "value" and self.row.latest_version

    def describe(self, name: str) -> str:
        return f"version {self.row.latest_version}" if name == "value" else super().describe(name)

    def perform(self) -> None:
        self.save(create_secret, update_secret, self.changes)
