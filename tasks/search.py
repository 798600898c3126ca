"""Search by the starts of words, ignoring case and accents, in briefs and comments."""

import re

from django.contrib.postgres.search import SearchQuery
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from agents.text import fold
from tasks.models import Comment, Task, TaskWords

# Chinese and Japanese put no spaces between words, so each of their characters is a term.
TERM = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
LONGEST_TERM = 40
MOST_QUERY_TERMS = 16
RECENT_TASKS, PLENTY, MOST_MATCHES = 1000, 50, 500


def terms(text: str) -> list[str]:
    return list(dict.fromkeys(term[:LONGEST_TERM] for term in TERM.findall(fold(text))))


def words_of(text: str) -> str:
    """A tsvector literal. Terms are letters and digits only, so they need no quoting."""
    return " ".join(terms(text))


def brief_entry(task: Task) -> TaskWords:
    return TaskWords(task_id=task.id, words=words_of(f"{task.identifier} {task.title} {task.description}"))


def index_brief(task: Task, *, new: bool) -> None:
    brief_entry(task).save(force_insert=new)


class Prefixes(SearchQuery):
    """Cast, not parsed: PostgreSQL's parser would split and case-fold by the database's locale."""

    template = "%(expressions)s::text::tsquery"


def matching(tasks: QuerySet[Task], text: str, *, few: bool = False) -> QuerySet[Task]:
    """Tasks whose brief, or one of whose comments, has every word of the text.

    With `few`, each task is read in turn. For a small set that beats the index, which lists every match there is.
    """
    wanted = terms(text)[:MOST_QUERY_TERMS]
    if not wanted:
        return tasks.none()
    query = Prefixes(" & ".join(f"{term}:*" for term in wanted), search_type="raw")
    in_briefs = TaskWords.objects.filter(words=query).values("task_id")
    in_comments = Comment.objects.filter(words=query).values("task_id")
    if few:
        brief, comment = (Subquery(found.filter(task_id=OuterRef("id"))[:1]) for found in (in_briefs, in_comments))
        return tasks.alias(hit=Coalesce(brief, comment)).filter(hit__isnull=False)
    return tasks.filter(id__in=in_briefs.union(in_comments, all=True))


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
