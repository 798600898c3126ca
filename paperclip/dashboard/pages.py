"""What every page of a company does before its view: sign-in, the company check and any action."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest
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

from paperclip.dashboard import live
from paperclip.dashboard.actions.registry import ACTIONS
from paperclip.dashboard.filters import PageFilter
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.db.compiled import without_prepared_statements
from paperclip.lib.errors import NotFound

View = Callable[..., HttpResponseBase]


def company_page(*, is_live: bool = True, timers: bool = False) -> Callable[[View], View]:
    """The view gets a `Viewer`. A live page follows changes (with `timers`, agents' next heartbeats too).

    It also takes actions, posted to its own address, so that a refusal is shown where it was typed.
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
                if is_live and request.method == "POST" and act(viewer):
                    return HttpResponseRedirect(request.get_full_path(), status=303)
                if is_live:
                    viewer.version = live.page_version(viewer.company.id, timers=timers, run_id=path.get("run_id"))
                with timezone.override(viewer.company.timezone), without_prepared_statements():
                    return view(viewer, **path)
            except NotFound as missing:
                raise Http404(missing.message) from None

        return respond

    return decorate


def act(viewer: Viewer) -> bool:
    """Run the posted action, and return whether to redirect. If not, the page shows its error, secret or result."""
    kind = ACTIONS.get(viewer.request.POST.get("do", ""))
    if kind is None:
        raise BadRequest("There is no such action.")
    action = kind(viewer, viewer.request.POST)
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
