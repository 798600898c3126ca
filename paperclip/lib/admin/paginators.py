import functools
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet


class IdsFirstPaginator(Paginator[Any]):
    """Joins and wide columns are read for one page, not for every row that is sorted or skipped."""

    object_list: QuerySet[Any]

    def page(self, number: int | str) -> Page[Any]:
        page = super().page(number)
        assert isinstance(page.object_list, QuerySet)
        page.object_list = self.object_list.filter(pk__in=list(page.object_list.values_list("pk", flat=True)))
        return page


class LogPaginator(IdsFirstPaginator):
    """For a list that grows without end: only its first rows are counted and paged. Filters reach the rest."""

    max_counted = 10_000

    @functools.cached_property
    def count(self) -> int:
        return self.object_list.order_by().values("pk")[: self.max_counted].count()
