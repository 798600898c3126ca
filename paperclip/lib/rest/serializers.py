"""Base serializers, whose fields are snake_case in Python and camelCase in JSON. Each is built once and reused."""

import functools
from collections.abc import Callable, Mapping
from datetime import datetime
from operator import attrgetter
from typing import Any, ClassVar

from django.contrib.auth.models import User
from django.db import models
from rest_framework import serializers
from rest_framework.fields import Field, empty

from paperclip.lib.errors import Invalid
from paperclip.lib.money import MICROS_PER_CENT, cents
from paperclip.lib.text import camel

ENTITY_FIELDS = ["id", "company_id", "created_at", "updated_at"]


def timestamp(value: datetime | None) -> str | None:
    return value.isoformat(timespec="milliseconds")[:23] + "Z" if value else None


class Timestamp(serializers.DateTimeField):
    def to_representation(self, value: datetime) -> Any:
        return timestamp(value)


class OptionalText(serializers.CharField):
    """Text that is an empty string in the database and null in JSON when it is missing."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs.update(allow_null=True, allow_blank=True, required=False)
        super().__init__(**kwargs)

    def run_validation(self, data: Any = empty) -> Any:
        return super().run_validation(data) or ""

    def to_representation(self, value: str) -> Any:
        return value or None


class UserId(serializers.RegexField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(r"^[0-9]{1,9}$", **kwargs)


class Cents(serializers.IntegerField):
    """An amount that is in millionths of a dollar in the database, and in cents in JSON."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=10**12, **kwargs)

    def run_validation(self, data: Any = empty) -> Any:
        cents = super().run_validation(data)
        return None if cents is None else cents * MICROS_PER_CENT

    def to_representation(self, value: int) -> int:
        return cents(value)


# The values of these fields need no conversion before they are rendered.
VERBATIM = (
    serializers.BooleanField,
    serializers.CharField,
    serializers.IntegerField,
    serializers.JSONField,
    serializers.ReadOnlyField,
    serializers.UUIDField,
)
Step = tuple[str, Callable[[Any], Any], Callable[[Any], Any] | None]


class ApiSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, Field[Any, Any, Any, Any]]:
        fields = {}
        for name, field in super().get_fields().items():
            if isinstance(field, serializers.SerializerMethodField):
                field.method_name = field.method_name or f"get_{name}"
            elif field.source is None and camel(name) != name:
                field.source = name
            fields[camel(name)] = field
        return fields

    @functools.cached_property
    def steps(self) -> list[Step]:
        return [
            (
                key,
                attrgetter(str(field.source)) if field.source != "*" else lambda row: row,
                None if type(field) in VERBATIM else field.to_representation,
            )
            for key, field in self.fields.items()
            if not field.write_only
        ]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        """A dict is taken as already rendered."""
        return instance if isinstance(instance, dict) else self.represent(instance, {})

    def represent(self, instance: Any, given: Mapping[str, Any]) -> dict[str, Any]:
        """Works as DRF does, but each field's lookup is worked out once."""
        data = {}
        for key, read, convert in self.steps:
            value = given[key] if key in given else read(instance)
            data[key] = value if convert is None or value is None else convert(value)
        return data


class ApiModelSerializer(ApiSerializer, serializers.ModelSerializer[Any]):
    """Names such as `goal_id` stay plain ids: services look them up within the company."""

    serializer_field_mapping: ClassVar[dict[Any, Any]] = {
        **serializers.ModelSerializer.serializer_field_mapping,
        models.DateTimeField: Timestamp,
    }

    def build_field(self, field_name: str, info: Any, model_class: Any, nested_depth: int) -> Any:
        relation = info.forward_relations.get(field_name.removesuffix("_id"))
        if relation and not relation.to_many:
            optional = relation.model_field.null
            return UserId if relation.related_model is User else serializers.UUIDField, {
                "allow_null": optional,
                "required": not optional,
            }
        kind, options = super().build_field(field_name, info, model_class, nested_depth)
        if kind is serializers.CharField and options.get("allow_blank"):
            return OptionalText, options
        return kind, options

    def get_validators(self) -> list[Any]:
        return []  # Services check uniqueness, under their locks.


@functools.cache
def shared_serializer(serializer: type[ApiSerializer], partial: bool = False) -> ApiSerializer:
    instance = serializer(partial=partial)
    instance.steps  # noqa: B018  (bind the fields before threads share it)
    return instance


def render(serializer: type[ApiSerializer], row: Any, **given: Any) -> dict[str, Any]:
    """`given` holds the values of fields that do not come from the row, such as a token that is shown once."""
    instance = shared_serializer(serializer)
    if not given:
        return instance.to_representation(row)
    return instance.represent(row, {camel(name): value for name, value in given.items()})


def parse(serializer: type[ApiSerializer], data: Any, partial: bool = False) -> dict[str, Any]:
    values: dict[str, Any] = shared_serializer(serializer, partial).run_validation(data)
    return values


def refuse_unsupported(data: Any, names: tuple[str, ...]) -> None:
    """Refuse these fields. If they were ignored, the caller would believe that they had an effect."""
    for name in names:
        if isinstance(data, dict) and data.get(name):
            raise Invalid("unsupported_field", f"{name} is not supported. Leave it out.")


class Ok(ApiSerializer):
    ok = serializers.BooleanField()


class Error(ApiSerializer):
    error = serializers.CharField(help_text="What went wrong, and what to do next.")
    code = serializers.CharField()
    details = serializers.JSONField()
    retry = serializers.BooleanField(required=False, help_text="False when asking again cannot help.")
