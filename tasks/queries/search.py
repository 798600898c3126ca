"""Search by the starts of words, ignoring case and accents, in briefs and comments."""

import re
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.contrib.postgres.search import SearchQuery
from django.db.models import F, OuterRef, Q, QuerySet

from paperclip.lib.db.compiled import AnyOf
from paperclip.lib.db.paging import exists_per_row, has_many_matches
from paperclip.lib.text import fold
from tasks.models import Comment, Task, TaskWords

# Chinese and Japanese put no spaces between words, so each of their characters is a term.
TERM = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
LONGEST_TERM = 40
MAX_QUERY_TERMS = 16
PER_ROW_PENALTY = 4  # Testing one task in order costs two lookups, plus any other filter.
RECENT_TASKS, ENOUGH_MATCHES, MAX_MATCHES = 1000, 50, 500


def terms(text: str) -> list[str]:
    return list(dict.fromkeys(term[:LONGEST_TERM] for term in TERM.findall(fold(text))))


def words_of(text: str) -> str:
    """Return a tsvector literal. Terms are letters and digits only, so they need no quoting."""
    return " ".join(terms(text))


def brief_entry(task: Task) -> TaskWords:
    return TaskWords(task_id=task.id, words=words_of(f"{task.identifier} {task.title} {task.description}"))


class Prefixes(SearchQuery):
    """The query is cast and not parsed, because PostgreSQL's parser would split and fold case by its locale."""

    template = "%(expressions)s::text::tsquery"


def matching_id_queries(text: str) -> list[QuerySet[Any, Any]]:
    """Return the task ids of the briefs, and of the comments, that have every word of the text."""
    query = Prefixes(" & ".join(f"{term}:*" for term in terms(text)[:MAX_QUERY_TERMS]), search_type="raw")
    return [texts.filter(words=query).values("task_id") for texts in (TaskWords.objects, Comment.objects)]


def matches_per_row(text: str) -> Q:
    """Test each task's own words, without the search index, which would list every match in the table."""
    in_brief, in_comment = (exists_per_row(found.filter(task_id=OuterRef("id"))) for found in matching_id_queries(text))
    return in_brief | in_comment


def matching(tasks: QuerySet[Task], text: str, *, one_by_one: bool = False) -> QuerySet[Task]:
    """Keep the tasks whose brief, or one of whose comments, has every word of the text."""
    if not terms(text):
        return tasks.none()
    if one_by_one:
        return tasks.filter(matches_per_row(text))
    in_briefs, in_comments = matching_id_queries(text)
    return tasks.filter(AnyOf(F("id"), ArraySubquery(in_briefs.union(in_comments, all=True))))


def first_matches(tasks: QuerySet[Task], text: str, wanted: int) -> QuerySet[Task]:
    """Like `matching`, but chooses the method that finds the first `wanted` of these ordered tasks sooner."""
    if not terms(text):
        return tasks.none()
    # Even counting the matches of a very common word is slow, so the start of the list is tried first.
    head = list(tasks.annotate(hit=matches_per_row(text)).values_list("hit", flat=True)[: 2 * wanted])
    is_settled = sum(head) >= wanted or len(head) < 2 * wanted
    is_common = is_settled or any(
        has_many_matches(found, PER_ROW_PENALTY * wanted) for found in matching_id_queries(text)
    )
    return matching(tasks, text, one_by_one=is_common)


def newest_matches(tasks: QuerySet[Task], text: str) -> tuple[QuerySet[Task], bool]:
    """Return the matches, and whether older ones may have been left out.

    The index is quick for a rare word, and slow for a common one. A common one fills a page from recent tasks alone.
    """
    named = tasks.filter(identifier=text.upper())
    if "-" in text and text.isprintable() and named.exists():
        return named, False
    newest = tasks.order_by("-id").values("id")
    if newest[RECENT_TASKS:].exists():
        recent = matching(Task.objects.filter(id__in=newest[:RECENT_TASKS]), text, one_by_one=True)
        if len(ids := list(recent.values_list("id", flat=True))) >= ENOUGH_MATCHES:
            return tasks.filter(id__in=sorted(ids)[-MAX_MATCHES:]), True
    ids = list(matching(tasks, text).order_by("-id").values_list("id", flat=True)[: MAX_MATCHES + 1])
    return tasks.filter(id__in=ids[:MAX_MATCHES]), len(ids) > MAX_MATCHES
