"""Small pieces that appear many times on a page. They are made in Python, which is faster than an include."""

import functools
import zlib
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import template
from django.contrib.auth.models import User
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from agents.actor import person_name
from agents.models import Agent, Company, Run
from paperclip.dashboard import charts
from paperclip.dashboard.markdown import to_html, to_plain
from paperclip.lib.text import excerpt
from tasks.models import Priority, Status
from tasks.queries.goal_progress import TaskCounts

register = template.Library()

HUES = 8
DEEPEST_INDENT = 4
# static/js/times.js updates times in the browser with the same units.
UNITS = [("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60), ("s", 1)]
WAKE_REASONS = {
    "heartbeat_timer": "Timer",
    "manual": "Woken by the Board",
    "issue_assigned": "Task assigned",
    "issue_commented": "New comment",
    "issue_comment_mentioned": "Mentioned",
    "issue_escalated": "Task escalated",
    "issue_stalled": "Task stalled",
    "issue_status_changed": "Task moved",
    "execution_review_requested": "Review requested",
    "execution_changes_requested": "Changes requested",
}


@register.simple_tag
@functools.cache
def icon(name: str, label: str = "") -> SafeString:
    meaning = format_html('role="img" aria-label="{}"', label) if label else mark_safe('aria-hidden="true"')
    tooltip = format_html("<title>{}</title>", label) if label else ""
    sprite = static("img/icons.svg")
    return format_html('<svg class="icon i-{0}" {1}>{2}<use href="{3}#{0}"/></svg>', name, meaning, tooltip, sprite)


@register.filter
def status_icon(status: str) -> SafeString:
    return icon(str(status), Status(status).label)


@register.filter
def priority_icon(priority: str) -> SafeString:
    return icon(str(priority), f"{Priority(priority).label} priority")


@register.filter
def name(who: Any) -> str:
    return person_name(who) if isinstance(who, User) else str(who)


@register.filter
def avatar(who: Any) -> SafeString:
    full = name(who).removesuffix(" (you)")
    words = full.split()
    is_acronym = full.isupper() and len(full) <= 3  # Otherwise CEO, CTO and CMO would all be C.
    initials = words[0][0] + words[-1][0] if len(words) > 1 else full if is_acronym else full[:1]
    hue = zlib.adler32(full.encode()) % HUES
    html = '<span class="avatar hue-{} letters-{}" data-initials="{}" aria-hidden="true"></span>'
    return format_html(html, hue, len(initials), initials.upper())


@register.filter
def job(agent: Agent) -> str:
    """Return the agent's title or role, whichever does not just repeat its name."""
    return next((text for text in (agent.title, agent.get_role_display()) if text and text != agent.name), "Agent")


@register.filter
def span(length: timedelta | int) -> str:
    seconds = int(abs(length.total_seconds()) if isinstance(length, timedelta) else length)
    return next((f"{seconds // size}{unit}" for unit, size in UNITS if seconds >= size), "0s")


@register.filter
def exactly(seconds: int) -> str:
    """Format a duration from a setting in the largest unit that needs no rounding."""
    return next(f"{seconds // size}{unit}" for unit, size in UNITS[2:] if seconds % size == 0)


@register.filter
def when(moment: datetime | None, style: str = "ago") -> SafeString:
    """`ago` gives “5m ago”, `age` “5m” and `due` “in 5m”. The exact time is its tooltip."""
    if moment is None:
        return mark_safe("never")
    passed = timezone.now() - moment
    text = {
        "ago": "just now" if passed < timedelta(minutes=1) else f"{span(passed)} ago",
        "age": span(passed),
        "due": "now" if passed > -timedelta(seconds=1) else f"in {span(passed)}",
    }[style]
    exact = f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"
    stamp = moment.isoformat(timespec="milliseconds")
    return format_html('<time datetime="{}" title="{}" data-style="{}">{}</time>', stamp, exact, style, text)


@register.filter
def clock_time(moment: datetime, zone: str = "") -> str:
    """Give “Mon 4 Jan at 09:00 UTC”, in the company's time zone unless another is named."""
    local = timezone.localtime(moment, ZoneInfo(zone) if zone else None)
    return f"{local:%a} {local.day} {local:%b at %H:%M %Z}"


@register.filter
def duration(run: Run) -> str:
    return run.duration_text


@register.filter
def wake_reason(run: Run) -> str:
    reason = str(run.context.get("wakeReason", run.source))
    return WAKE_REASONS.get(reason) or reason.replace("issue", "task").replace("_", " ").capitalize()


@register.filter
def number(count: int) -> str:
    return f"{count:,}"


@register.filter
def markdown(source: str, company: Company) -> SafeString:
    return mark_safe(to_html(source, company.task_prefix))


@register.filter
def plain(source: str) -> str:
    return to_plain(excerpt(source))


@register.filter
def depth(goal: Any, top: Any = None) -> int:
    """Return the goal's indent, in a list that starts at `top`."""
    return min(max(len(goal.ancestor_ids) - (len(top.ancestor_ids) if top else 0), 0), DEEPEST_INDENT)


@register.inclusion_tag("dashboard/parts/bar.html")
def progress_bar(progress: TaskCounts) -> dict[str, Any]:
    return {"segments": charts.segments(progress)}


@register.filter
def run_symbol(status: str) -> str:
    symbols = {
        "queued": "todo",
        "running": "in_progress",
        "succeeded": "done",
        "failed": "failed",
        "timed_out": "failed",
    }
    return symbols.get(status, "cancelled")
