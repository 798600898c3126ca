"""Small pieces that show a task's code."""

import json

from django import template
from django.template import Context
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from paperclip.dashboard import gates
from paperclip.dashboard.diffs.rendering import text_html
from paperclip.dashboard.templatetags.display import icon, span
from tasks.models import ChangedFile, Check, Delivery, Task, TaskBranch
from tasks.models.branches import short
from tasks.queries.code_summary import check_words, delivery_words

register = template.Library()
register.filter("short", short)
register.filter("delivery_words", delivery_words)
# An attribute would lose the odd characters that a path may have.
register.filter("as_json", lambda value: json.dumps(value))


@register.simple_tag(takes_context=True)
def gates_of(context: Context, task: Task) -> list[gates.Gate]:
    viewer = context["viewer"]
    project = viewer.projects.get(task.project_id)
    check, landing = gates.check_gate(task, project), gates.landing_gate(task, project)
    return [gates.commit_gate(task), check, gates.review_gate(task, viewer.you), landing]


@register.simple_tag(takes_context=True)
def progress_of(context: Context, task: Task) -> gates.Gate:
    """Return the gate of a task that is being checked, is landing or has landed."""
    gate = gates.check_gate if task.delivery == Delivery.CHECKS else gates.landing_gate
    return gate(task, context["viewer"].projects.get(task.project_id))


@register.filter
def status_letter(status: str) -> str:
    """These are the letters that git uses."""
    return "D" if status == "removed" else status[0].upper()


@register.filter
def check_duration(check: Check) -> str:
    return span(check.finished_at - check.created_at) if check.finished_at else ""


@register.filter
def visible(text: str) -> SafeString:
    return mark_safe(text_html(text))


@register.filter
def line_counts(changed: TaskBranch | ChangedFile) -> SafeString:
    markup = '<span class="line-counts"><ins>+{}</ins> <del>\N{MINUS SIGN}{}</del></span>'
    return format_html(markup, f"{changed.added:,}", f"{changed.removed:,}")


@register.filter
def check_icon(status: str) -> SafeString:
    return icon(gates.CHECK_SYMBOLS.get(status, gates.FAILED))


@register.filter
def check_state(branch: TaskBranch) -> SafeString:
    check = branch.latest_check
    symbol = icon("warning") if branch.is_waived else check_icon(check.status) if check else icon("backlog")
    return format_html('<span class="check-state">{}{}</span>', symbol, check_words(branch))


@register.filter
def delivery_tag(task: Task) -> str:
    """Say where a done task's code is. An open task's wait says as much."""
    if not (task.delivery and task.is_closed):
        return ""
    markup = '<span class="tag delivery {}"><span class="clip">{}</span></span>'
    return format_html(markup, task.delivery, delivery_words(task))


@register.filter
def pull_request_url(branch: TaskBranch) -> str:
    """Another server gave this address, so it is a link only if it leads to a page."""
    url = str(branch.pull_request.get("url", ""))
    return url if url.startswith(("https://", "http://")) else ""
