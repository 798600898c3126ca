"""Fields that the admin and the dashboard share."""

from django import forms

from paperclip.notifications.models import URL_LIMIT, Webhook
from tasks.events import EVENT_TYPES


def address_field(webhook: Webhook | None) -> forms.CharField:
    """Return the field for the URL. A URL may hold a token, so a saved one is never shown in the form."""
    return forms.CharField(
        label="URL",
        max_length=URL_LIMIT,
        required=webhook is None,
        widget=forms.URLInput({"class": "vTextField", "autocomplete": "off"}),
        help_text=f"Leave this empty to keep {webhook.masked_url}" if webhook else "Only its host is shown again.",
    )


def events_field() -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label="Send an event when a task is",
        choices=list(EVENT_TYPES.items()),
        initial=list(EVENT_TYPES),
        widget=forms.CheckboxSelectMultiple,
    )
