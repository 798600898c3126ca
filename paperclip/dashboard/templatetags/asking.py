"""Template tags and filters for approvals, questions and labels."""

from typing import Any

from django import template
from django.template import Context
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from agents.forms.action import Action
from agents.models import Agent
from paperclip.approvals.facts import LEADING, effect_of, hire_effect, in_words
from paperclip.approvals.models import Approval, Question, Request
from paperclip.dashboard.requests import OptionGroup, option_groups
from paperclip.dashboard.templatetags.display import icon, name
from tasks.models import Label, Task

register = template.Library()
register.filter(in_words)

LONGEST_IN_A_ROW = 80
SYMBOLS = {"pending": "approval", "revision_requested": "reply", "approved": "done", "rejected": "failed"}


@register.filter
def approval_icon(approval: Approval) -> SafeString:
    return icon(SYMBOLS.get(approval.status, "cancelled"), approval.get_status_display())


@register.filter
def requester(request: Request) -> str:
    return name(request.requested_by_agent or request.requested_by_user or "Paperclip")


@register.filter
def author(row: Any) -> str:
    return name(row.agent or row.user or "Paperclip")


@register.filter
def approval_summary(approval: Approval) -> str:
    """Return the first text under a `LEADING` key of the payload that differs from the title."""
    texts = (approval.payload.get(key) for key in LEADING)
    return next((text for text in texts if isinstance(text, str) and text and text != approval.title), "")


@register.simple_tag(takes_context=True)
def approval_effect(context: Context, approval: Approval) -> str:
    """Say what approving does, from rows that the page reads once for all of its approvals."""
    return effect_of(approval, context["viewer"].scopes[approval.subject_id])


@register.simple_tag(takes_context=True)
def agent_effect(context: Context, agent: Agent) -> str:
    return hire_effect(context["viewer"].scopes[agent.id])


@register.filter
def fits_in_a_row(approval: Approval) -> bool:
    """Return whether a row, which has the title and a short summary, shows all that would be approved."""
    summary = approval_summary(approval)
    is_all = all(value in (approval.title, summary) for value in approval.payload.values())
    return is_all and not approval.subject_id and len(summary) <= LONGEST_IN_A_ROW


@register.simple_tag(takes_context=True)
def groups_of(context: Context, question: Question, refused: Action | None) -> list[OptionGroup]:
    """Return the question's option groups. After a refusal, they keep what was ticked and typed."""
    groups, posted = option_groups(context["viewer"], question), context["viewer"].request.POST
    for group in groups if refused else []:
        group.chosen, group.text = posted.getlist(group.name), posted.get(f"{group.name}-text", "")
    return groups


@register.filter
def swatch(label: Label) -> SafeString:
    """Draw the label's colour as SVG, because the Content-Security-Policy allows no inline style."""
    dot = '<svg class="swatch" viewBox="0 0 2 2" aria-hidden="true"><circle cx="1" cy="1" r="1" fill="{}"/></svg>'
    return format_html(dot, label.color)


@register.simple_tag(takes_context=True)
def label_tags(context: Context, task: Task, most: int | None = None) -> SafeString:
    labels = [label for pk, label in context["viewer"].labels.items() if pk in task.label_ids] if task.label_ids else []
    tags = [(swatch(label), label.name) for label in labels[:most]]
    tags += [(SafeString(), f"+{len(labels) - len(tags)}")] * (len(labels) > len(tags))
    return format_html_join("", '<span class="tag label">{}<span class="clip">{}</span></span>', tags)
