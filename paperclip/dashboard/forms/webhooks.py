from typing import Any

from django import forms

from paperclip.dashboard.forms.base import EditForm, model_field
from paperclip.notifications.models import Webhook
from paperclip.notifications.webhooks.forms import address_field, events_field
from paperclip.notifications.webhooks.services import create_webhook, update_webhook


class WebhookForm(EditForm):
    url = address_field(None)
    name = model_field(Webhook, "name", required=False, help_text="Its host, if you leave this empty.")
    events = events_field()
    enabled = forms.BooleanField(label="Turned on", required=False, initial=True)

    def prepare(self) -> None:
        self.fields["url"] = address_field(self.row)

    def stored(self, name: str) -> Any:
        return "" if name == "url" else super().stored(name)

    def perform(self) -> None:
        if self.row:
            self.row = update_webhook(actor=self.actor, webhook_id=self.row.id, **self.changes)
        else:
            self.row = create_webhook(actor=self.actor, company_id=self.viewer.company.id, **self.changes)
