from typing import Any

from django import forms

from agents.forms.base import EditForm
from paperclip.lib.forms import PRIVATE, model_field
from paperclip.notifications import services
from paperclip.notifications.models import URL_LIMIT, Channel
from paperclip.notifications.webhooks.services import create_webhook, update_webhook
from tasks.events import EVENT_TYPES


class ChannelForm(EditForm):
    """A URL may hold a token, so a saved one is never shown in the form."""

    is_slow = True
    # A password input is used, so that a form with errors does not send the URL back to the browser.
    url = forms.CharField(
        label="Apprise URL",
        max_length=URL_LIMIT,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Such as slack://TokenA/TokenB/TokenC, tgram://BotToken/ChatID or mailtos://user:password@example.com."
        " It is never shown again.",
    )
    name = model_field(Channel, "name", required=False, help_text="Its service or host, if you leave this empty.")
    enabled = forms.BooleanField(label="Turned on", required=False, initial=True)

    def prepare(self) -> None:
        if self.row:
            self.fields["url"].required = False
            self.fields["url"].help_text = f"Leave this empty to keep {self.row.masked_url}"

    def stored(self, name: str) -> Any:
        return "" if name == "url" else super().stored(name)

    def behind(self, name: str) -> Any:
        return name == "url" and self.row.url

    def describe(self, name: str) -> str:
        return str(self.row.masked_url) if name == "url" else super().describe(name)

    def perform(self) -> None:
        self.save(services.create_channel, services.update_channel, self.changes)


class WebhookForm(ChannelForm):
    url = forms.CharField(
        label="URL", max_length=URL_LIMIT, widget=forms.URLInput(PRIVATE), help_text="Only its host is shown again."
    )
    events = forms.MultipleChoiceField(
        label="Send an event when a task is",
        choices=list(EVENT_TYPES.items()),
        initial=list(EVENT_TYPES),
        widget=forms.CheckboxSelectMultiple,
    )
    field_order = ["url", "name", "events"]

    def perform(self) -> None:
        self.save(create_webhook, update_webhook, self.changes)
