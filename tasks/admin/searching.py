"""Search that stays quick when a word is in most of a great many tasks."""

from django.db.models import QuerySet

from tasks.models import Task
from tasks.search import matching

RECENT_TASKS, PLENTY, MOST_MATCHES = 1000, 50, 500


def newest_matches(tasks: QuerySet[Task], text: str) -> tuple[QuerySet[Task], bool]:
    """The matches, and whether older ones may have been left out.

    The index is quick for a rare word, and slow for a common one. A common one fills a page from recent tasks alone.
    """
    named = tasks.filter(identifier=text.upper())
    if "-" in text and text.isprintable() and named.exists():
        return named, False
    newest = tasks.order_by("-id").values("id")
    if newest[RECENT_TASKS:].exists():
        recent = matching(Task.objects.filter(id__in=newest[:RECENT_TASKS]), text, few=True)
        if len(ids := list(recent.values_list("id", flat=True))) >= PLENTY:
            return tasks.filter(id__in=sorted(ids)[-MOST_MATCHES:]), True
    ids = list(matching(tasks, text).order_by("-id").values_list("id", flat=True)[: MOST_MATCHES + 1])
    return tasks.filter(id__in=ids[:MOST_MATCHES]), len(ids) > MOST_MATCHES
