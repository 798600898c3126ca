import uuid
from typing import Any
from zoneinfo import ZoneInfo

import uuid_utils.compat
from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.db import models

from paperclip.lib.text import normalise


def new_id() -> uuid.UUID:
    """Return a time-ordered UUID, so that inserts go to the end of every index."""
    return uuid_utils.compat.uuid7()


class NormalisedTextMixin:
    """Stores text as NFC, so that text that looks the same is the same."""

    attname: str

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        value = getattr(model_instance, self.attname)
        if isinstance(value, str):  # It may also be an expression, such as F().
            setattr(model_instance, self.attname, value := normalise(value))
        return value


class Line(NormalisedTextMixin, models.CharField[str, str]):
    pass


class Text(NormalisedTextMixin, models.TextField[str, str]):
    pass


class IdList(ArrayField[list[uuid.UUID], list[uuid.UUID]]):
    def __init__(self, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {"base_field": models.UUIDField(), "default": list, "blank": True, "editable": False}
        super().__init__(**defaults | kwargs)


def validate_timezone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValidationError(f"“{name}” is not a time zone. Use a name such as Europe/Paris.") from None
