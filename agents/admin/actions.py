"""An admin's buttons. Each is above its list, and on the page of a row that it applies to."""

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

from agents.actor import actor_of
from agents.forms.action import MAX_ROWS, Action, targets_of
from agents.forms.viewer import BaseViewer
from agents.models import Company
from paperclip.lib.text import as_uuid


class ButtonAdmin(admin.ModelAdmin[Any]):
    buttons: Sequence[type[Action]] = ()
    page_buttons: Sequence[type[Action]] = ()  # These are only on a row's page.

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.actions = [as_django_action(kind) for kind in cls.buttons]

    def url(self, view: str, *args: object) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{view}", args=args)

    def counted(self, count: int) -> str:
        return f"{count} {model_ngettext(self.opts, count)}"

    def viewer(self, request: HttpRequest, row: Any) -> BaseViewer:
        return BaseViewer(request, actor_of(request).get(Company, row.company_id))

    def page(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"title": title, "opts": self.opts}
        return TemplateResponse(request, template, context)

    def action_checkbox(self, obj: Any) -> SafeString:
        """Render the same checkbox as Django, but without rendering a template for each row."""
        box = '<input type="checkbox" name="{}" value="{}" class="action-select" autocomplete="off" aria-label="{}">'
        return format_html(box, helpers.ACTION_CHECKBOX_NAME, obj.pk, f"Select {obj}")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.action_view))
        return [path("do/", view, name=f"{self.opts.app_label}_{self.opts.model_name}_do"), *super().get_urls()]

    def response_action(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not all(map(as_uuid, request.POST.getlist(helpers.ACTION_CHECKBOX_NAME))):
            raise BadRequest("The rows are not ids.")
        return super().response_action(request, *args, **kwargs)

    def action_view(self, request: HttpRequest) -> HttpResponse:
        """Handle a post from a row's page or from a confirmation page."""
        name = request.POST.get("do", "").partition(":")[0]
        kind = next((kind for kind in (*self.buttons, *self.page_buttons) if kind.name == name), None)
        rows = self.get_queryset(request).filter(pk__in=targets_of(request.POST))
        if kind is None or not rows.exists():
            raise Http404
        back = request.POST.get("back", "")
        back = back if url_has_allowed_host_and_scheme(back, None) else self.url("changelist")
        return self.act(request, kind, rows, back)

    def act(self, request: HttpRequest, kind: type[Action], chosen: QuerySet[Any], back: str) -> HttpResponse:
        """Run the action, or show the rows and ask first. A list carries no versions, so the page that asks does."""
        rows = list(chosen[: MAX_ROWS + 1])
        if len(rows) > MAX_ROWS:
            messages.error(request, f"Choose at most {self.counted(MAX_ROWS)} at a time. Nothing was changed.")
        if not 0 < len(rows) <= MAX_ROWS:
            return HttpResponseRedirect(back)
        viewer = self.viewer(request, rows[0])
        action = kind(viewer)
        action.seen = {row.pk: [] for row in rows} | action.seen
        asks = kind.note or kind.prompt or kind.watched or request.POST.get("select_across") == "1"
        is_sent = not asks or "confirmed" in request.POST
        if is_sent and action.submit():
            return HttpResponseRedirect(back)
        rows = list(chosen.all())
        offered = [row for row in rows if kind.is_offered(viewer, row)]
        return self.page(
            request,
            "admin/confirmation.html",
            f"{kind.label}: {rows[0] if len(rows) == 1 else self.counted(len(offered))}",
            action=action,
            problem=action.problem if is_sent else "",
            choices=kind.choices(viewer, offered) if offered else None,
            rows=[(row, kind.describe(row), kind.target(row)) for row in offered],
            left_out=[(row, kind.describe(row)) for row in rows if row not in offered],
            back=back,
        )


def as_django_action(kind: type[Action]) -> Any:
    def action(model_admin: ButtonAdmin, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse:
        return model_admin.act(request, kind, chosen, request.get_full_path())

    action.__name__ = kind.name
    return admin.action(description=kind.label)(action)
