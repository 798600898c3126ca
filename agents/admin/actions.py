"""Row actions. Each is a button above an admin list, and on the page of a row that it applies to."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin import helpers
from django.contrib.admin.utils import model_ngettext
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.safestring import SafeString
from django.views.decorators.http import require_POST

from agents.actor import Actor, actor_of
from paperclip.lib.db.locking import in_transaction, lock_company
from paperclip.lib.errors import Refusal
from paperclip.lib.forms import fingerprint, state_of

MAX_ROWS = 500
MAX_REASONS = 10


class Confirmation(forms.Form):
    """The options of a field named `choice` become the page's buttons, so that choosing also confirms."""

    def __init__(self, rows: Sequence[Any], data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.prepare(rows)

    def prepare(self, rows: Sequence[Any]) -> None:
        """Fill in choices that depend on the rows."""


@dataclass(frozen=True)
class RowAction:
    name: str
    label: str
    done: str  # This completes the message “3 tasks: …”.
    run: Callable[..., object]  # It takes the actor, the row and the form's values.
    applies: Callable[[Any], bool] = lambda row: True
    form: type[Confirmation] | None = None  # Without a form, the action runs at once.
    explanation: str = ""
    # If this is set, all rows change or none does, and only if these columns still have the values that were shown.
    watched: tuple[str, ...] = ()
    in_list: bool = True
    on_page: bool = True
    is_drastic: bool = False

    def seen(self, row: Any) -> str:
        return fingerprint(state_of(row, self.watched))


class Refused(Exception):
    def __init__(self, reasons: list[str]) -> None:
        self.reasons = reasons


def run_each(row_action: RowAction, actor: Actor, rows: Sequence[Any], values: dict[str, Any]) -> list[str]:
    """Run the action on each row, and return the reasons for any refusals."""
    reasons = []
    for row in rows:
        try:
            row_action.run(actor, row, **values)
        except Refusal as refusal:
            reasons.append(f"{row}: {refusal.message}")
    return reasons


def lock_companies(rows: Sequence[Any]) -> None:
    """Lock the rows' companies. A transaction must do this before it locks more than one of the rows."""
    for company_id in sorted({row.company_id for row in rows}):
        lock_company(company_id)


@in_transaction
def run_together(
    row_action: RowAction, actor: Actor, rows: QuerySet[Any], seen: dict[uuid.UUID, str], values: dict[str, Any]
) -> None:
    lock_companies(list(rows.all()))
    locked = list(rows.select_for_update(no_key=True, of=("self",)).order_by("pk"))
    stale = [row for row in locked if row_action.seen(row) != seen[row.pk]]
    reasons = [f"{row} has changed since you chose it. Look at it below, and confirm again." for row in stale]
    if reasons := reasons or run_each(row_action, actor, locked, values):
        raise Refused(reasons)


class RowActionAdmin(admin.ModelAdmin[Any]):
    row_actions: Sequence[RowAction] = ()

    def describe(self, row: Any) -> str:
        """Return a short description of the row's state, for the list on a confirmation page."""
        return ""

    def url(self, view: str, *args: object) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{view}", args=args)

    def counted(self, count: int) -> str:
        return f"{count} {model_ngettext(self.opts, count)}"

    def action_checkbox(self, obj: Any) -> SafeString:
        """Render the same checkbox as Django, but without rendering a template for each row."""
        box = '<input type="checkbox" name="{}" value="{}" class="action-select" aria-label="Select {}">'
        return format_html(box, helpers.ACTION_CHECKBOX_NAME, obj.pk, obj)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.row_action_view))
        name = f"{self.opts.app_label}_{self.opts.model_name}_row_action"
        return [path("do/<slug:name>/", view, name=name), *super().get_urls()]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.actions = [as_django_action(row_action) for row_action in cls.row_actions if row_action.in_list]

    def row_action_view(self, request: HttpRequest, name: str) -> HttpResponse:
        """Handle a post from a row's page or from a confirmation page.

        The second also sends the state that it showed.
        """
        row_action = next((row_action for row_action in self.row_actions if row_action.name == name), None)
        try:
            entries = (entry.partition(":") for entry in request.POST.get("rows", "").split())
            seen = {uuid.UUID(pk): state for pk, _, state in entries}
        except ValueError:
            raise BadRequest("The rows are not ids.") from None
        rows = self.get_queryset(request).filter(pk__in=list(seen))
        if row_action is None or not rows.exists():
            raise Http404
        back = request.POST.get("back", "")
        back = back if url_has_allowed_host_and_scheme(back, None) else self.url("changelist")
        return self.run_row_action(request, row_action, rows, back, seen if "confirmed" in request.POST else None)

    def run_row_action(
        self,
        request: HttpRequest,
        row_action: RowAction,
        chosen: QuerySet[Any],
        back: str,
        seen: dict[uuid.UUID, str] | None = None,
    ) -> HttpResponse:
        found = list(chosen[: MAX_ROWS + 1])
        if len(found) > MAX_ROWS:
            messages.error(request, f"Choose at most {self.counted(MAX_ROWS)} at a time. Nothing was changed.")
            return HttpResponseRedirect(back)
        rows = [row for row in found if row_action.applies(row)]
        if left_out := len(found) - len(rows):
            messages.warning(request, f"Left out {self.counted(left_out)} that “{row_action.label}” does not apply to.")
        if not rows:
            return HttpResponseRedirect(back)
        form = (row_action.form or Confirmation)(rows, request.POST if seen or not row_action.form else None)
        if form.is_valid() and self.apply_row_action(request, row_action, rows, seen or {}, form):
            return HttpResponseRedirect(back)
        return self.confirmation(request, row_action, rows, form, back)

    def apply_row_action(
        self,
        request: HttpRequest,
        row_action: RowAction,
        rows: list[Any],
        seen: dict[uuid.UUID, str],
        form: Confirmation,
    ) -> bool:
        actor, reasons = actor_of(request), []
        try:
            if row_action.watched:
                together = self.get_queryset(request).filter(pk__in=[row.pk for row in rows])
                run_together(row_action, actor, together, seen, form.cleaned_data)
            else:
                reasons = run_each(row_action, actor, rows, form.cleaned_data)
        except Refused as refused:
            for reason in ["Nothing was changed.", *first_reasons(refused.reasons)]:
                form.add_error(None, reason)
            return False
        for reason in first_reasons(reasons):
            messages.error(request, reason)
        if count := len(rows) - len(reasons):
            messages.success(request, f"{rows[0] if len(rows) == 1 else self.counted(count)}: {row_action.done}.")
        return True

    def confirmation(
        self, request: HttpRequest, row_action: RowAction, rows: list[Any], form: Confirmation, back: str
    ) -> HttpResponse:
        context = {
            **self.admin_site.each_context(request),
            "title": f"{row_action.label}: {rows[0] if len(rows) == 1 else self.counted(len(rows))}",
            "opts": self.opts,
            "row_action": row_action,
            "form": form,
            "back": back,
            "seen": " ".join(f"{row.pk}:{row_action.seen(row)}" for row in rows),
            "rows": [(row, self.describe(row)) for row in rows],
        }
        return TemplateResponse(request, "admin/confirmation.html", context)


def as_django_action(row_action: RowAction) -> Any:
    def action(model_admin: RowActionAdmin, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse:
        return model_admin.run_row_action(request, row_action, chosen, request.get_full_path())

    action.__name__ = row_action.name
    return admin.action(description=row_action.label)(action)


def first_reasons(reasons: list[str]) -> list[str]:
    more = len(reasons) - MAX_REASONS
    return [*reasons[:MAX_REASONS], f"And {more} more."] if more > 0 else reasons
