"""Lists are bare arrays, filtered by django-filter and paged with `limit`, `offset` and a Link header."""

import functools
from typing import Any

import django_filters
from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from paperclip.lib.errors import Malformed
from paperclip.lib.rest.serializers import ApiSerializer, parse

MAX_PAGE = 1000


class Page(ApiSerializer):
    limit = serializers.IntegerField(min_value=1, max_value=MAX_PAGE, required=False)
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)


class CommaOrRepeated(forms.SelectMultiple):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [value.strip() for values in data.getlist(name) for value in values.split(",") if value.strip()]


class OneOf(django_filters.MultipleChoiceFilter):
    """Accepts several values, as `status=todo,blocked` or as `status=todo&status=blocked`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, widget=CommaOrRepeated, distinct=False, **kwargs)

    def filter(self, qs: QuerySet[Any], value: Any) -> QuerySet[Any]:
        return qs.filter(**{f"{self.field_name}__in": value}) if value else qs


class NullableUUIDField(forms.UUIDField):
    def to_python(self, value: Any) -> Any:
        return value if value == "null" else super().to_python(value)


class IdOrNull(django_filters.UUIDFilter):
    field_class = NullableUUIDField

    def filter(self, qs: QuerySet[Any], value: Any) -> QuerySet[Any]:
        return qs.filter(**{str(self.field_name): None if value == "null" else value}) if value else qs


@functools.lru_cache(maxsize=256)
def narrowed(filters: Any, names: frozenset[str]) -> Any:
    """Return a subclass with only these filters, because django-filter copies and builds each one on every request."""
    subclass: Any = type(filters.__name__, (filters,), {})
    subclass.base_filters = {name: one for name, one in filters.base_filters.items() if name in names}
    return subclass


def apply_filters(filters: Any, params: QueryDict, rows: QuerySet[Any], request: Any) -> QuerySet[Any]:
    """An unknown parameter is refused: ignoring it would answer a different question."""
    known = filters.base_filters if filters else {}
    asked = set(params) - {"limit", "offset"}
    if unknown := sorted(asked - set(known)):
        choices = ", ".join([*known, "limit", "offset"])
        raise Malformed("unknown_filter", f"There is no filter “{unknown[0][:50]}” here. Use: {choices}.")
    if not asked or filters is None:
        return rows
    filterset = narrowed(filters, frozenset(asked))(params, queryset=rows, request=request)
    if not filterset.is_valid():
        raise ValidationError(filterset.errors)
    filtered: QuerySet[Any] = filterset.qs
    return filtered


def page_of(request: HttpRequest, default_limit: int) -> tuple[int, int]:
    page = parse(Page, request.GET)
    return page.get("limit", default_limit), page["offset"]


def rows_wanted(request: HttpRequest, default_limit: int) -> int:
    """Return how many rows `take_page` will read, counted from the start of the list."""
    return sum(page_of(request, default_limit)) + 1


def take_page(request: Request, rows: QuerySet[Any], default_limit: int) -> tuple[list[Any], dict[str, str]]:
    """Return one page and its headers. One extra row is read, to learn whether another page follows."""
    limit, offset = page_of(request, default_limit)
    found = list(rows[offset : offset + limit + 1])
    offsets = {"next": offset + limit} if len(found) > limit else {}
    offsets |= {"prev": max(offset - limit, 0)} if offset else {}
    links = [
        f'<{replace_query_param(request.get_full_path(), "offset", start)}>; rel="{rel}"'
        for rel, start in offsets.items()
    ]
    return found[:limit], {"Link": ", ".join(links)} if links else {}
