from typing import Any, Self

from django import forms


class WriteOnly(forms.Textarea):
    """A textarea, since keys in PEM have several lines. A form with errors does not send the value back."""

    def format_value(self, value: Any) -> None:
        return None


class ValueField(forms.CharField):
    def __init__(self) -> None:
        widget = WriteOnly({"rows": 2, "autocomplete": "off", "spellcheck": "false"})
        super().__init__(widget=widget, help_text="It is encrypted, and never shown again.")

    @classmethod
    def replacement(cls) -> Self:
        """Return the optional form of the field, for a secret that already has a value."""
        field = cls()
        field.label, field.required, field.help_text = "New value", False, "Leave this empty to keep the value."
        return field

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")
