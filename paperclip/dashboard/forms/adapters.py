"""Form fields for an adapter's settings, made from its `Config` serializer."""

import json
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import forms
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from paperclip.adapters.config_fields import label_of
from paperclip.adapters.environment import Environment, entry_text
from paperclip.lib.forms import PRIVATE, Prose
from paperclip.lib.rest.exceptions import flatten_errors

LONGEST_LINE = 4096


def same(value: Any) -> Any:
    return value


@dataclass
class Setting:
    """`show` turns a stored value into the field's, and `read` turns it back. `read` raises ValueError."""

    field: forms.Field
    show: Callable[[Any], Any] = same
    read: Callable[[Any], Any] = same

    def value_of(self, typed: Any, source: serializers.Field[Any, Any, Any, Any]) -> Any:
        """Return what was typed as the API takes it, or None if it is empty. A bad value raises the form's error."""
        if typed in (None, ""):
            return None
        try:
            value = self.read(typed)
            source.run_validation(value)
        except ValueError as error:
            raise forms.ValidationError(f"{error}.") from None
        except ValidationError as error:
            raise forms.ValidationError([found["message"] for found in flatten_errors(error.detail)]) from None
        return value


@dataclass
class SettingsGroup:
    """One adapter's fields on the form."""

    main: list[forms.BoundField]
    rare: list[forms.BoundField]

    @property
    def is_unfolded(self) -> bool:
        return any(field.errors or field.value() not in (None, "") for field in self.rare)


def show_environment(variables: dict[str, Any]) -> str:
    return "\n".join(f"{name}={entry_text(entry)}" for name, entry in variables.items())


def read_environment(text: str) -> dict[str, str]:
    pairs = [line.partition("=") for line in text.splitlines() if line.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("Write each variable as NAME=value, on a line of its own")
    return {name.strip(): value for name, _, value in pairs}


def read_command(text: str) -> str:
    """Refuse only an obvious command line, because a path may have spaces and may exist only on a worker."""
    program, _, rest = text.partition(" ")
    if rest and shutil.which(program) and not shutil.which(text):
        raise ValueError(f"Give only the program here: “{program}”. Put “{rest.strip()}” in the arguments")
    return text


def setting_for(key: str, source: serializers.Field[Any, Any, Any, Any]) -> Setting:
    """Return the form field for a setting. It only carries the value, and the serializer still validates it."""
    options: dict[str, Any] = {"required": False, "label": label_of(key, source)}

    def helped(usual: str = "") -> dict[str, Any]:
        return options | {"help_text": " ".join(filter(None, [str(source.help_text or ""), usual]))}

    if isinstance(source, Environment):
        hint = "One NAME=value a line. Saved values are hidden; leave them as they are to keep them."
        return Setting(Prose(is_private=True, **helped(hint)), show_environment, read_environment)
    if isinstance(source, serializers.ListField) and isinstance(source.child, serializers.CharField):
        hint = "Separated by spaces. Put quotes around one that has spaces."
        return Setting(Prose(rows=1, **helped(hint)), shlex.join, shlex.split)
    if isinstance(source, serializers.BooleanField):
        choices = [("", "Default"), ("true", "Yes"), ("false", "No")]
        return Setting(forms.ChoiceField(choices=choices, **helped()), json.dumps, json.loads)
    if isinstance(source, serializers.ChoiceField):
        return Setting(forms.ChoiceField(choices=[("", "Default"), *source.choices.items()], **helped()))
    if isinstance(source, serializers.IntegerField):
        return Setting(forms.IntegerField(**helped()))
    if isinstance(source, serializers.CharField):
        is_long = (source.max_length or 0) > LONGEST_LINE
        line = forms.TextInput(PRIVATE if key == "url" or "secret" in key.lower() else None)
        read = read_command if key == "command" else same
        return Setting(Prose(**helped()) if is_long else forms.CharField(widget=line, **helped()), read=read)
    return Setting(Prose(rows=2, **helped("JSON.")), json.dumps, json.loads)
