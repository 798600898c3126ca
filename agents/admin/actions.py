"""Things to do with rows. Each is a button above its list, and on the page of a row that it applies to."""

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

MOST_ROWS = 500
MOST_REASONS = 10


class Confirmation(forms.Form):
    """The options of a field named `choice` become the page's buttons, so that choosing also confirms."""

    def __init__(self, rows: Sequence[Any], data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.prepare(rows)

    def prepare(self, rows: Sequence[Any]) -> None:
        """Fill in choices that depend on the rows."""


@dataclass(frozen=True)
class Operation:
    name: str
    label: str
    done: str  # completes “3 tasks …”
    run: Callable[..., object]  # takes the actor, the row and the form's values
    applies: Callable[[Any], bool] = lambda row: True
    form: type[Confirmation] | None = None  # without one, it runs at once
    explanation: str = ""
    # With these, the rows change together or not at all, and only if these columns are as the person saw them.
    watched: tuple[str, ...] = ()
    in_list: bool = True
    on_page: bool = True
    is_drastic: bool = False

    def seen(self, row: Any) -> str:
        return fingerprint(state_of(row, self.watched))


class Refused(Exception):
    def __init__(self, reasons: list[str]) -> None:
        self.reasons = reasons


def run_each(operation: Operation, actor: Actor, rows: Sequence[Any], values: dict[str, Any]) -> list[str]:
    """Returns the reasons for which rows were refused."""
    reasons = []
    for row in rows:
        try:
            operation.run(actor, row, **values)
        except Refusal as refusal:
            reasons.append(f"{row}: {refusal.message}")
    return reasons


def lock_companies(rows: Sequence[Any]) -> None:
    """Before a transaction locks more than one of these rows."""
    for company_id in sorted({row.company_id for row in rows}):
        lock_company(company_id)


@in_transaction
def run_together(
    operation: Operation, actor: Actor, rows: QuerySet[Any], seen: dict[uuid.UUID, str], values: dict[str, Any]
) -> None:
    lock_companies(list(rows.all()))
    locked = list(rows.select_for_update(no_key=True, of=("self",)).order_by("pk"))
    stale = [row for row in locked if operation.seen(row) != seen[row.pk]]
    reasons = [f"{row} has changed since you chose it. Look at it below, and confirm again." for row in stale]
    if reasons := reasons or run_each(operation, actor, locked, values):
        raise Refused(reasons)


class OperatingAdmin(admin.ModelAdmin[Any]):
    operations: Sequence[Operation] = ()

    def describe(self, row: Any) -> str:
        """Where a row stands, for the list on a confirmation page."""
        return ""

    def url(self, view: str, *args: object) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{view}", args=args)

    def counted(self, count: int) -> str:
        return f"{count} {model_ngettext(self.opts, count)}"

    def action_checkbox(self, obj: Any) -> SafeString:
        """As Django's, less a template for each row."""
        box = '<input type="checkbox" name="{}" value="{}" class="action-select" aria-label="Select {}">'
        return format_html(box, helpers.ACTION_CHECKBOX_NAME, obj.pk, obj)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.operation_view))
        name = f"{self.opts.app_label}_{self.opts.model_name}_operate"
        return [path("do/<slug:name>/", view, name=name), *super().get_urls()]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.actions = [as_action(operation) for operation in cls.operations if operation.in_list]

    def operation_view(self, request: HttpRequest, name: str) -> HttpResponse:
        """Reached from a row's page, and from a confirmation, which names the rows as it showed them."""
        operation = next((operation for operation in self.operations if operation.name == name), None)
        try:
            entries = (entry.partition(":") for entry in request.POST.get("rows", "").split())
            seen = {uuid.UUID(pk): state for pk, _, state in entries}
        except ValueError:
            raise BadRequest("The rows are not ids.") from None
        rows = self.get_queryset(request).filter(pk__in=list(seen))
        if operation is None or not rows.exists():
            raise Http404
        back = request.POST.get("back", "")
        back = back if url_has_allowed_host_and_scheme(back, None) else self.url("changelist")
        return self.operate(request, operation, rows, back, seen if "confirmed" in request.POST else None)

    def operate(
        self,
        request: HttpRequest,
        operation: Operation,
        chosen: QuerySet[Any],
        back: str,
        seen: dict[uuid.UUID, str] | None = None,
    ) -> HttpResponse:
        found = list(chosen[: MOST_ROWS + 1])
        if len(found) > MOST_ROWS:
            messages.error(request, f"Choose at most {self.counted(MOST_ROWS)} at a time. Nothing was changed.")
            return HttpResponseRedirect(back)
        rows = [row for row in found if operation.applies(row)]
        if left_out := len(found) - len(rows):
            messages.warning(request, f"Left out {self.counted(left_out)} that “{operation.label}” does not apply to.")
        if not rows:
            return HttpResponseRedirect(back)
        form = (operation.form or Confirmation)(rows, request.POST if seen or not operation.form else None)
        if form.is_valid() and self.carry_out(request, operation, rows, seen or {}, form):
            return HttpResponseRedirect(back)
        return self.confirmation(request, operation, rows, form, back)

    def carry_out(
        self,
        request: HttpRequest,
        operation: Operation,
        rows: list[Any],
        seen: dict[uuid.UUID, str],
        form: Confirmation,
    ) -> bool:
        actor, reasons = actor_of(request), []
        try:
            if operation.watched:
                together = self.get_queryset(request).filter(pk__in=[row.pk for row in rows])
                run_together(operation, actor, together, seen, form.cleaned_data)
            else:
                reasons = run_each(operation, actor, rows, form.cleaned_data)
        except Refused as refused:
            for reason in ["Nothing was changed.", *brief(refused.reasons)]:
                form.add_error(None, reason)
            return False
        for reason in brief(reasons):
            messages.error(request, reason)
        if count := len(rows) - len(reasons):
            messages.success(request, f"{rows[0] if len(rows) == 1 else self.counted(count)}: {operation.done}.")
        return True

    def confirmation(
        self, request: HttpRequest, operation: Operation, rows: list[Any], form: Confirmation, back: str
    ) -> HttpResponse:
        context = {
            **self.admin_site.each_context(request),
            "title": f"{operation.label}: {rows[0] if len(rows) == 1 else self.counted(len(rows))}",
            "opts": self.opts,
            "operation": operation,
            "form": form,
            "back": back,
            "seen": " ".join(f"{row.pk}:{operation.seen(row)}" for row in rows),
            "rows": [(row, self.describe(row)) for row in rows],
        }
        return TemplateResponse(request, "admin/confirmation.html", context)


def as_action(operation: Operation) -> Any:
    def action(model_admin: OperatingAdmin, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse:
        return model_admin.operate(request, operation, chosen, request.get_full_path())

    action.__name__ = operation.name
    return admin.action(description=operation.label)(action)


def brief(reasons: list[str]) -> list[str]:
    more = len(reasons) - MOST_REASONS
    return [*reasons[:MOST_REASONS], f"And {more} more."] if more > 0 else reasons
