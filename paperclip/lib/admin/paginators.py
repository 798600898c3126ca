import functools
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet


class IdsFirstPaginator(Paginator[Any]):
    """Finds a page's ids first, so that joins and wide columns are read only for the rows of that page."""

    object_list: QuerySet[Any]

    def page(self, number: int | str) -> Page[Any]:
        page = super().page(number)
        assert isinstance(page.object_list, QuerySet)
        page.object_list = self.object_list.filter(pk__in=list(page.object_list.values_list("pk", flat=True)))
        return page


class LogPaginator(IdsFirstPaginator):
    """Counts and pages only the first rows of a list that grows without end. Filters can reach the other rows."""

    max_counted = 10_000

    @functools.cached_property
    def count(self) -> int:
        return self.object_list.order_by().values("pk")[: self.max_counted].count()
