"""What every page of a company does before its view: sign-in, the company check and any action."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import (
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBadRequest,
    HttpResponseBase,
    HttpResponseRedirect,
    StreamingHttpResponse,
)
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_http_methods

from agents.actor import actor_of
from agents.models import MemberRole
from paperclip.dashboard import live
from paperclip.dashboard.actions import action_named
from paperclip.dashboard.filters import PageFilter
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.db.compiled import without_prepared_statements
from paperclip.lib.errors import NotFound

View = Callable[..., HttpResponseBase]


def company_page(
    role: MemberRole = MemberRole.VIEWER, *, is_live: bool = True, timers: bool = False
) -> Callable[[View], View]:
    """The view gets a `Viewer`, who has at least `role`.

    A live page follows changes (with `timers`, agents' next heartbeats too). It also takes actions,
    posted to its own address, so that a refusal is shown where it was typed.
    """

    def decorate(view: View) -> View:
        @functools.wraps(view)
        @require_http_methods(["GET", "HEAD", "POST"])
        @cache_control(private=True, no_cache=True)
        def respond(request: HttpRequest, prefix: str, **path: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                # A redirect would replace the page, and with it whatever was being typed.
                in_background = "HX-Request" in request.headers
                return HttpResponse(status=401) if in_background else redirect_to_login(request.get_full_path())
            try:
                viewer = Viewer(request, prefix)
                if not viewer.actor.has_role(viewer.company.id, role):
                    raise PermissionDenied
                if is_live and request.method == "POST" and act(viewer):
                    return HttpResponseRedirect(request.get_full_path(), status=303)
                if is_live:
                    viewer.version = live.page_version(viewer.company.id, timers=timers, run_id=path.get("run_id"))
                with timezone.override(viewer.company.timezone), without_prepared_statements():
                    return view(viewer, **path)
            except NotFound as missing:
                raise Http404(missing.message) from None

        vars(respond)["role"] = role
        return respond

    return decorate


def server_admin_page(view: View) -> View:
    """For a page that makes a company. Its maker becomes its admin, and so can run commands on the server."""

    @functools.wraps(view)
    def respond(request: HttpRequest, **path: Any) -> HttpResponseBase:
        if not actor_of(request).has_role_anywhere(MemberRole.ADMIN):
            raise PermissionDenied
        return view(request, **path)

    return login_required(respond)


def act(viewer: Viewer) -> bool:
    """Run the posted action, and return whether to redirect. If not, the page shows its error, secret or result."""
    action = action_named(viewer.request.POST.get("do", ""))(viewer)
    if action.submit() and not (action.secret or action.shows_result):
        return True
    viewer.submitted = action
    return False


def saved(viewer: Viewer, message: str, address: str, *, next_step: str) -> HttpResponse:
    """Go to what was saved, or during set-up to the next step."""
    messages.success(viewer.request, message)
    return redirect(next_step if "setup" in viewer.request.GET else address)


def download(filters: PageFilter, name: str, chunks: Iterator[str]) -> HttpResponseBase:
    if filters.errors:
        return HttpResponseBadRequest(filters.form.errors.as_text(), content_type="text/plain; charset=utf-8")
    disposition = content_disposition_header(True, f"{filters.viewer.company.task_prefix}-{name}.csv")
    marked = itertools.chain("\N{BYTE ORDER MARK}", chunks)  # without it, Excel garbles accents
    return StreamingHttpResponse(marked, "text/csv; charset=utf-8", headers={"Content-Disposition": disposition})
