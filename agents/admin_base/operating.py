"""The pages and messages of operations."""

import uuid
from collections.abc import Sequence
from typing import Any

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

from agents.admin_base.operations import MOST_ROWS, Confirmation, Operation, Refused, run_each, run_together
from agents.admin_base.site import actor_of

MOST_REASONS = 10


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
