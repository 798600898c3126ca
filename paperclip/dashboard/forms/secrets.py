from typing import Any

from django import forms

from paperclip.dashboard.forms.base import EditForm, model_field
from paperclip.secrets.forms import ValueField
from paperclip.secrets.models import Secret
from paperclip.secrets.services import create_secret, update_secret


class SecretForm(EditForm):
    name = model_field(Secret, "name")
    value = ValueField()
    description = model_field(Secret, "description", widget=forms.Textarea({"rows": 2}))

    def prepare(self) -> None:
        if self.row:
            self.fields["value"] = ValueField.replacement()

    def stored(self, name: str) -> Any:
        return "" if name == "value" else super().stored(name)

    def perform(self) -> None:
        if self.row:
            self.row = update_secret(actor=self.actor, secret_id=self.row.id, **self.changes)
        else:
            self.row = create_secret(actor=self.actor, company_id=self.viewer.company.id, **self.changes)
