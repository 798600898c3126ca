"""The forms that post an action to the page that they are on, and the menus of filters."""

from dataclasses import dataclass
from typing import Any

from django import forms, template
from django.template import Context
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from paperclip.approvals.models import Approval
from paperclip.dashboard.actions.base import Action
from paperclip.dashboard.actions.tasks import TaskAction
from paperclip.dashboard.forms.base import options_html
from paperclip.dashboard.requests import terms_of
from paperclip.dashboard.templatetags.display import icon
from tasks.models import Task

register = template.Library()


@dataclass
class Control:
    """One form on the page. `submitted` is the form's last post, if that was refused."""

    id: str
    hidden: SafeString
    submitted: Action | None


@register.simple_tag(takes_context=True)
def control(context: Context, do: str, row: Any, to: str = "", *, shows_error: bool = True) -> Control:
    values = {"csrfmiddlewaretoken": context["csrf_token"], "do": do, "target": row.pk, "to": to}
    if isinstance(row, Task):
        values |= {name: getattr(row, name) for name in TaskAction.guarded}
    if isinstance(row, Approval):
        values["terms"] = terms_of(row)
    hidden = format_html_join("", '<input type="hidden" name="{}" value="{}">', (p for p in values.items() if p[1]))
    submitted = context["viewer"].submitted
    is_mine = shows_error and submitted is not None and bool(submitted.errors) and submitted.was_for(do, row.pk, to)
    if is_mine:
        submitted.is_shown = True
    return Control(f"{do}-{to}-{row.pk}", hidden, submitted if is_mine else None)


@register.simple_tag(takes_context=True)
def press(
    context: Context, do: str, row: Any, label: str, to: str = "", style: str = "", symbol: str = ""
) -> SafeString:
    """A button that acts at once."""
    form = control(context, do, row, to, shows_error=False)
    markup = '<form id="{}" method="post" hx-post="">{}<button class="button {}">{}{}</button></form>'
    return format_html(markup, f"press-{form.id}", form.hidden, style, icon(symbol) if symbol else "", label)


@register.inclusion_tag("dashboard/parts/ask.html", takes_context=True)
def ask(context: Context, do: str, row: Any, label: str, to: str = "", **options: Any) -> dict[str, Any]:
    """A button that first asks for a comment, a name, an assignee or a confirmation."""
    form = control(context, do, row, to)
    if options.get("assignees"):
        chosen = form.submitted.data.get("value") if form.submitted else None
        options["assignees"] = assignee_options(context, chosen)
    return {"form": form, "label": label, **options}


def assignee_options(context: Context, chosen: str | None) -> SafeString:
    """Every row of a page has the same list, so it is made once."""
    made: dict[str | None, SafeString] = vars(context["viewer"]).setdefault("assignee_options", {})
    if chosen not in made:
        made[chosen] = options_html(context["viewer"].assignee_choices, chosen)
    return made[chosen]


@register.inclusion_tag("dashboard/parts/filter.html")
def filter_menu(field: forms.BoundField, *, icons: bool = False, empty: str = "Any") -> dict[str, Any]:
    source: Any = field.field
    value = field.value() or []
    chosen = [value] if isinstance(value, str) else value
    options = [(ref, label, ref in chosen) for ref, label in source.choices if ref]
    return {
        "field": field,
        "options": options,
        "chosen": [label.strip() for _, label, is_chosen in options if is_chosen],
        "is_multiple": isinstance(source, forms.MultipleChoiceField),
        "icons": icons,
        "empty": empty,
    }
