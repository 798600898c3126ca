"""The forms that post an action to the page that they are on, and the menus of filters."""

from dataclasses import dataclass
from typing import Any

from django import forms, template
from django.template import Context
from django.utils.html import format_html
from django.utils.safestring import SafeString

from agents.forms.action import Action
from agents.forms.base import hidden_inputs
from agents.forms.tags import form_tokens
from paperclip.dashboard.actions import action_named
from paperclip.dashboard.templatetags.display import icon
from paperclip.lib.forms import options_html

register = template.Library()

BUTTON = '<form id="{}" method="post" hx-post="" autocomplete="off">{}<button class="button {}">{}{}</button></form>'


@dataclass
class Control:
    """One form on the page. If its last post was refused, that is `submitted`, and `hidden` has the reason."""

    id: str
    hidden: SafeString
    submitted: Action | None


@register.simple_tag(takes_context=True)
def control(context: Context, do: str, row: Any, place: object = "", *, shows_error: bool = True) -> Control | None:
    """Return the form of an action, or None where it would be refused. `place` tells two of one action apart."""
    kind, viewer = action_named(do), context["viewer"]
    if not kind.is_offered(viewer, row):
        return None
    form_id = "-".join(map(str, filter(None, [do.replace(":", "-"), place, row.pk])))
    values = {"form": form_id, "target": kind.target(row)} | ({} if do.endswith(":") else {"do": do})
    sent = viewer.submitted
    is_mine = shows_error and sent is not None and bool(sent.errors) and sent.data.get("form") == form_id
    hidden = form_tokens(context) + hidden_inputs(values)
    if not is_mine:
        return Control(form_id, hidden, None)
    sent.is_shown = True
    return Control(form_id, hidden + format_html('<p class="error" role="alert">{}</p>', sent.problem), sent)


@register.simple_tag(takes_context=True)
def button(context: Context, do: str, row: Any, label: str = "", *, at_once: bool = False, **options: Any) -> str:
    """An action's button. It first asks, if the action has a note or a prompt. `options` replace the action's own."""
    kind = action_named(do)
    own = {"label": label or kind.label, "note": kind.note, "prompt": kind.prompt, "symbol": kind.symbol, "style": ""}
    shown = own | {"required": kind.base_fields["comment"].required, "place": ""} | options
    asks = not at_once and bool(shown["note"] or shown["prompt"] or "purpose" in kind.base_fields)
    form = control(context, do, row, shown["place"], shows_error=asks)
    if form is None:
        return ""
    if not asks:
        symbol = icon(shown["symbol"]) if shown["symbol"] else ""
        return format_html(BUTTON, form.id, form.hidden, shown["style"], symbol, shown["label"])
    if shown.get("assignees"):
        shown["assignees"] = assignee_options(context, form.submitted.data.get("do") if form.submitted else None)
    if shown.get("describes"):
        shown["note"] = f"{kind.describe(row)} {shown['note']}"
    shown |= {"form": form, "purpose": kind.base_fields.get("purpose"), "is_drastic": kind.is_drastic}
    assert context.template is not None
    panel = context.template.engine.get_template("dashboard/parts/ask.html")
    return panel.render(context.new(shown))


@register.simple_tag(takes_context=True)
def choices_of(context: Context, do: str, row: Any) -> Any:
    return action_named(do).choices(context["viewer"], [row])


@register.filter
def target(row: Any, do: str) -> str:
    return action_named(do).target(row)


def assignee_options(context: Context, chosen: str | None) -> SafeString:
    """Every row of a page has the same list, so it is made once."""
    made: dict[str | None, SafeString] = vars(context["viewer"]).setdefault("assignee_options", {})
    if chosen not in made:
        choices = [(f"reassign:{ref}", name) for ref, name in context["viewer"].assignee_choices]
        made[chosen] = options_html(choices, chosen)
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
