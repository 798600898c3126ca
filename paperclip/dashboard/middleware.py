from django.http import HttpRequest, HttpResponse, HttpResponseBase

from paperclip.dashboard import live
from paperclip.lib.middleware import GetResponse

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# Swagger UI styles itself inline. It shows only our own schema.
API_DOCS_POLICY = POLICY.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'")


def answer_unchanged_polls(get_response: GetResponse) -> GetResponse:
    """Answer polls of unchanged pages early. Every open page polls once a second, and usually nothing has changed."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if live.is_poll(request) and live.is_unchanged(request):
            return HttpResponse(status=204, headers={"Cache-Control": "no-store"})
        return get_response(request)

    return middleware


def content_security_policy(get_response: GetResponse) -> GetResponse:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", API_DOCS_POLICY if request.path_info == "/api/docs" else POLICY)
        return response

    return middleware
