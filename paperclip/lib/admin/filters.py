from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import HttpRequest

Options = list[tuple[str, str]]


class Filter(admin.SimpleListFilter):
    """A list filter that accepts only the values that it offers."""

    column = ""

    def options(self, request: HttpRequest) -> Options:
        raise NotImplementedError

    def narrow(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(**{self.column: None if value == "none" else value})

    def lookups(self, request: HttpRequest, model_admin: Any) -> Options:
        return self.options(request)

    def has_output(self) -> bool:
        return len(self.lookup_choices) > 1 or bool(self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        value = self.value()
        if value and value not in dict(self.lookup_choices):
            raise IncorrectLookupParameters
        return self.narrow(queryset, value) if value else queryset


def filter_by(name: str, options: Callable[[HttpRequest], Options] | Options, column: str = "") -> type[Filter]:
    attributes = {
        "title": name.replace("_", " "),
        "parameter_name": name,
        "column": column or name,
        "options": lambda self, request: options(request) if callable(options) else options,
    }
    return type(f"{name}_filter", (Filter,), attributes)
