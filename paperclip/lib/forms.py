"""The fields that forms share."""

import zoneinfo
from collections.abc import Iterable
from functools import cache
from typing import Any

from django import forms
from django.db import models
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from paperclip.lib.text import BODY_LIMIT

Choices = list[tuple[str, str]]
# A widget with these attributes may hold a secret, so the browser keeps no draft of it.
PRIVATE = {"data-private": True}


class Prose(forms.CharField):
    """Text of several lines. Browsers send each line break as two characters, which this turns into one."""

    def __init__(self, *, rows: int = 3, placeholder: str = "", is_private: bool = False, **kwargs: Any) -> None:
        widget = forms.Textarea({"rows": rows, "placeholder": placeholder, **(PRIVATE if is_private else {})})
        defaults: dict[str, Any] = {"required": False, "max_length": BODY_LIMIT, "widget": widget}
        super().__init__(**defaults | kwargs)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Reference(forms.TypedChoiceField):
    """The id of one of the company's rows, or None."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, empty_value=None, coerce=forms.UUIDField().clean, **kwargs)


class References(forms.TypedMultipleChoiceField):
    """The ids of some of the company's rows."""

    widget = forms.CheckboxSelectMultiple

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, coerce=forms.UUIDField().clean, **kwargs)


def options_html(choices: Iterable[tuple[str, str]], chosen: object) -> SafeString:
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


class Dollars(forms.DecimalField):
    """A spending limit in dollars. The model stores it in millionths of a dollar."""

    def __init__(self, *, label: str, help_text: str = "In US dollars. Empty or 0 means no limit.") -> None:
        super().__init__(
            label=label, help_text=help_text, min_value=0, max_value=10**10, decimal_places=2, required=False
        )
