"""Forms that call a service, and show its refusal as their error."""

import json
import zoneinfo
from collections.abc import Iterable
from functools import cache
from typing import Any

from django import forms
from django.db import models
from django.forms.utils import flatatt
from django.http import QueryDict
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from paperclip.dashboard.viewer import Choices, Viewer
from paperclip.lib.errors import Refusal
from paperclip.lib.forms import comparable_value, fingerprint
from paperclip.lib.text import BODY_LIMIT, excerpt


class Prose(forms.CharField):
    """Text of several lines. Browsers send each line break as two characters, which this turns into one."""

    def __init__(self, *, rows: int = 3, placeholder: str = "", **kwargs: Any) -> None:
        widget = forms.Textarea({"rows": rows, "placeholder": placeholder})
        defaults: dict[str, Any] = {"required": False, "max_length": BODY_LIMIT, "widget": widget}
        super().__init__(**defaults | kwargs)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Reference(forms.TypedChoiceField):
    """The id of one of the company's rows, or None."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, empty_value=None, coerce=forms.UUIDField().clean, **kwargs)


def options_html(choices: Choices, chosen: object) -> SafeString:
    options = ((value, " selected" * (value == chosen), label) for value, label in choices)
    return format_html_join("", '<option value="{}"{}>{}</option>', options)


@cache
def time_zones() -> Choices:
    return [(zone, zone.replace("_", " ")) for zone in sorted(zoneinfo.available_timezones() - {"localtime"})]


class TimeZoneSelect(forms.Widget):
    """A faster select.

    Django's renders a template for each of 600 options, which takes longer than the rest of the page.
    """

    choices: Choices

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        own = flatatt(self.build_attrs(self.attrs, attrs))
        return format_html('<select name="{}"{}>{}</select>', name, own, options_html(self.choices, value))


class TimeZone(forms.ChoiceField):
    widget = TimeZoneSelect

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(choices=time_zones, **kwargs)


def model_field(model: type[models.Model], name: str, **kwargs: Any) -> forms.Field:
    """Return the form field for a model's column, with its limits, default and help."""
    field: Any = model._meta.get_field(name)
    made: forms.Field = field.formfield(**kwargs)
    # The model field's validators include the range that PostgreSQL can store.
    made.validators += [validator for validator in field.validators if validator not in made.validators]
    return made


class ServiceForm(forms.Form):
    def perform(self) -> None:
        raise NotImplementedError

    def submit(self) -> bool:
        if self.is_valid():
            try:
                self.perform()
            except Refusal as refusal:
                self.add_error(None, refusal.message)
        return self.is_valid()

    def some(self, names: Iterable[str]) -> list[forms.BoundField]:
        return [self[name] for name in names if name in self.fields]


class CompanyForm(ServiceForm):
    def __init__(self, viewer: Viewer, data: QueryDict | None = None, **kwargs: Any) -> None:
        super().__init__(data.copy() if data is not None else None, label_suffix="", **kwargs)
        self.viewer, self.actor = viewer, viewer.actor

    def offer(self, name: str, choices: Choices, *, empty: str | None = None) -> None:
        field: Any = self.fields[name]
        field.choices = [("", empty), *choices] if empty else choices


def value_fingerprint(value: Any) -> str:
    return fingerprint(comparable_value(value, multiline=True))


class EditForm(CompanyForm):
    """Saves only what the person changed, and never over a change that they have not seen.

    The hidden field `seen` holds a fingerprint of each value that the form was filled from.
    """

    seen = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, viewer: Viewer, row: Any = None) -> None:
        request = viewer.request
        super().__init__(viewer, request.POST if request.method == "POST" else None)
        self.row = row
        self.prepare()
        if row is not None:
            self.initial = {name: self.stored(name) for name in self.fields if name != "seen"}
            self.keep_stored_choices()
            self.initial["seen"] = {name: value_fingerprint(value) for name, value in self.initial.items()}

    def prepare(self) -> None:
        """Fill in choices, and add or drop fields."""

    def stored(self, name: str) -> Any:
        return getattr(self.row, name)

    def keep_stored_choices(self) -> None:
        """Add each stored value to its choices.

        Otherwise the list would show its first option, and saving would store that.
        """
        for name, value in self.initial.items():
            choices = list(getattr(self.fields[name], "choices", []))
            if choices and value and isinstance(value, str) and value not in dict(choices):
                self.offer(name, [*choices, (value, value)])

    def clean(self) -> None:
        seen = self.cleaned_data.pop("seen", None)
        self.changes = dict(self.cleaned_data)
        if self.row is None:
            return
        current = self.initial["seen"]
        seen = current | seen if isinstance(seen, dict) else dict(current)
        typed = {name: value_fingerprint(value) for name, value in self.cleaned_data.items()}
        self.changes = {name: self.changes[name] for name in typed if typed[name] not in (seen[name], current[name])}
        for name in self.changes:
            if seen[name] != current[name]:
                self.add_error(name, self.stale_message(name))
                seen[name] = current[name]
        self.data["seen"] = json.dumps(seen)  # type: ignore[index]

    def stale_message(self, name: str) -> str:
        value = str(self.initial[name] or "")
        shown = dict(getattr(self.fields[name], "choices", [])).get(value, value)
        return f"While you were editing, this became “{excerpt(shown, 300)}”. Save again to replace that."
