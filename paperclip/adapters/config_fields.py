"""Serializer fields for the optional settings in an `adapterConfig`."""

from typing import Any

from django.utils.text import camel_case_to_spaces, capfirst
from rest_framework import serializers

from paperclip.sandbox.hosts import ENTRY_RULE, HostRule


def text_field(label: str, help_text: str, max_length: int = 4096) -> serializers.CharField:
    return serializers.CharField(
        label=label, help_text=help_text, required=False, allow_blank=True, max_length=max_length
    )


def list_field(label: str, help_text: str) -> serializers.ListField:
    item = serializers.CharField(allow_blank=True, trim_whitespace=False)
    return serializers.ListField(label=label, help_text=help_text, required=False, child=item)


def paths_field(label: str, help_text: str) -> serializers.ListField:
    messages = {"invalid": "Give a full path, which starts with / or ~/."}
    item = serializers.RegexField(r"^(/|~/)", max_length=4096, error_messages=messages)
    return serializers.ListField(label=label, help_text=help_text, required=False, child=item, max_length=100)


def hosts_field(label: str, help_text: str) -> serializers.ListField:
    item = serializers.CharField(max_length=300, validators=[validate_host])
    return serializers.ListField(label=label, help_text=help_text, required=False, child=item, max_length=500)


def validate_host(entry: str) -> None:
    if HostRule.parse(entry) is None:
        raise serializers.ValidationError(ENTRY_RULE)


def number_field(label: str, help_text: str, least: int, most: int) -> serializers.IntegerField:
    return serializers.IntegerField(label=label, help_text=help_text, required=False, min_value=least, max_value=most)


def switch_field(label: str, help_text: str) -> serializers.BooleanField:
    return serializers.BooleanField(label=label, help_text=help_text, required=False)


def label_of(key: str, source: serializers.Field[Any, Any, Any, Any]) -> str:
    """A field with no label gets one from the serializer, in which the words of its key run together."""
    return capfirst(camel_case_to_spaces(key)) if source.label == key.capitalize() else str(source.label)
